package usage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestBannerOfACore(t *testing.T) {
	t.Parallel()
	const source = "#include \"report.h\"\nint main(void) {\n report_step();\n *(volatile int *)0x10 = 1;\n}\n"
	program := lab.Build(t, lab.Spec{Name: "faults", Text: map[string]string{"faults.c": source}})
	process := lab.Start(t, program)
	target := tlvtest.Core(program, process.Crash(t, ""))
	term := onTerminal(t, 120, nil, target...)
	banner := term.expect("(tlv) ")
	for _, want := range []string{fmt.Sprintf("Thread %d (faults) got SIGSEGV at 0x10", process.PID), "in main at ", "faults.c:4"} {
		if !strings.Contains(banner, want) {
			t.Errorf("want %s in %q", want, banner)
		}
	}
	term.press("exit\r")
	term.requireExit()
	if text := tlvtest.Text(t, target, "print 1"); strings.Contains(text, "SIGSEGV") {
		t.Errorf("a batch has a banner: %q", text)
	}
}
