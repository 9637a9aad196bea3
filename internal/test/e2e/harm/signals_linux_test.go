package harm

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestKilledAtThePrompt(t *testing.T) {
	const atFlags = "break flags\ncontinue\n"
	for name, commands := range map[string]string{
		"after an instruction": "break a\ncontinue\nstep-instruction",
		"after a watchpoint":   "watch counter\ncontinue",
		"after pushing flags":  atFlags + strings.Repeat("step-instruction\n", 3),
		"after popping flags":  atFlags + strings.Repeat("step-instruction\n", 8),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := lab.Start(t, build(t, "spin.c"))
			cmd := tlvtest.Command(t, append(tlvtest.Attach(p), "--json")...)
			in, err := cmd.StdinPipe()
			check(t, err)
			out, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			fmt.Fprintf(in, "%s\nprint 6*7\n", commands)
			for lines := bufio.NewScanner(out); !strings.Contains(lines.Text(), "6*7"); {
				if !lines.Scan() || strings.Contains(lines.Text(), `"error"`) {
					t.Fatalf("tlv says %q", lines.Text())
				}
			}
			check(t, cmd.Process.Kill())
			_ = cmd.Wait() // it was killed
			wantAlive(t, p)
		})
	}
}

func TestSIGTRAPIsKeptOrWarnedOf(t *testing.T) {
	const steps = "step-instruction;step-instruction;step-instruction"
	for _, c := range []struct{ setup, commands, says string }{
		{"catch", "break a;continue;next;watch counter;continue", ""},
		{"block", "break a;continue;next;continue", ""},
		{"block-all", "watch counter;continue;continue", ""},
		{"catch block busy", steps + ";set settable = 1", ""},
		{"catch block", "break a;continue", "a thread that blocks it"},
		{"ignore", steps, "ignores SIGTRAP"},
		{"block raise", "break a;continue;" + steps, "blocked SIGTRAP waiting"},
	} {
		t.Run(c.setup, func(t *testing.T) {
			t.Parallel()
			p := lab.Start(t, build(t, "spin.c"), strings.Fields(c.setup)...)
			for strings.HasSuffix(c.setup, "busy") && string(tlvtest.JSON(t, tlvtest.Attach(p), "print counter")[0].Value) == "0" {
				t.Log("it has yet to leave its last system call, which a step would pass with a breakpoint")
			}
			actions := func() string { return status(t, p, "SigCgt") + " " + status(t, p, "SigIgn") }
			mask, before := status(t, p, "SigBlk"), actions()
			result := tlvtest.Run(t, tlvtest.Attach(p), strings.Split(c.commands, ";")...)
			if now := status(t, p, "SigBlk"); now != mask {
				t.Errorf("the mask was %s, and is %s", mask, now)
			}
			if c.says == "" && (actions() != before || result.Status != 0 || result.Stderr != "") || !strings.Contains(result.Stderr, c.says) {
				t.Errorf("the actions were %s, and are %s; tlv says:\n%s%s", before, actions(), result.Stdout, result.Stderr)
			}
			wantAlive(t, p)
		})
	}
}
