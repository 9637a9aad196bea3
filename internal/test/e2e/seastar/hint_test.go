package seastar

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// atPrompt returns all that a terminal shows in a short session.
func atPrompt(t *testing.T, process *lab.Process) string {
	t.Helper()
	cmd := tlvtest.Command(t, tlvtest.Attach(process)...)
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := terminal.WriteString("print 6 * 7\nexit\n"); err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(terminal) // a terminal ends with EIO
	if err := cmd.Wait(); err != nil || !strings.Contains(string(shown), "42") {
		t.Fatalf("tlv ended with %v, after:\n%s", err, shown)
	}
	return string(shown)
}

func TestHint(t *testing.T) {
	t.Parallel()
	const hint = "source seastar"
	server := startBasics(t, "current")
	if shown := atPrompt(t, server); strings.Count(shown, hint) != 1 {
		t.Errorf("want the hint once:\n%s", shown)
	}
	if result := tlvtest.Run(t, tlvtest.Attach(server), "threads"); strings.Contains(result.Stdout+result.Stderr, hint) {
		t.Errorf("a batch got the hint: %+v", result)
	}
	other := lab.Build(t, lab.Spec{Text: map[string]string{"other.c": `#include "report.h"
__thread void *local_engine;
int main(void) { report_done(); }`}})
	if shown := atPrompt(t, lab.Start(t, other)); strings.Contains(shown, hint) {
		t.Errorf("another program got the hint:\n%s", shown)
	}
}
