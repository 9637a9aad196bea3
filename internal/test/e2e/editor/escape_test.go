package editor

import (
	"strings"
	"testing"

	"github.com/google/go-dap"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestThreadNamesAreEscaped(t *testing.T) {
	t.Parallel()
	const source = `#include "report.h"
static void idle(long n) {}
int main(void) { report_spawn("odd\033[31m", idle, 0); report_done(); }`
	process := lab.Start(t, lab.Build(t, lab.Spec{Name: "odd", Text: map[string]string{"odd.c": source}}))
	c := open(t, "attach", object{"processId": process.PID, "stopOnEntry": true})
	c.do("configurationDone", nil)
	var names []string
	for _, thread := range decode[dap.ThreadsResponseBody](c.do("threads", nil)).Threads {
		names = append(names, thread.Name)
	}
	contains(t, strings.Join(names, " "), `odd\x1b[31m`)
}
