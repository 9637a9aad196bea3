package usage

import (
	"bufio"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func startBusy(t *testing.T) (*lab.Process, []string) {
	t.Helper()
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"busy.c"}, Flags: []string{"-O1"}}))
	return process, []string{"top", strconv.Itoa(process.PID)}
}

type sampled struct {
	Sample int
	Name   string
	Value  int64
	Rate   *float64
}

func TestTopFollowsThreadsAndStopsEachOnce(t *testing.T) {
	process, top := startBusy(t)
	cmd := tlvtest.Command(t, append(top, "ticks", "stops", "--json", "--interval", "0.02")...)
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start tlv", err)
	}
	lines := bufio.NewScanner(output)
	await := func(wanted func(sampled) bool) {
		for lines.Scan() {
			if record := tlvtest.Parse(t, lines.Text())[0]; record.Expr == "ticks" && wanted(tlvtest.Decode[sampled](t, record)) {
				return
			}
		}
		t.Fatal("top ended too soon")
	}
	await(func(s sampled) bool {
		return s.Sample > 5 && s.Name == "fast" && s.Rate != nil && *s.Rate > 0 && s.Value%1000 == 0
	})
	if stops := process.Step(t).Find(t, process.PID, "stops").Int(t); stops != 1 {
		t.Errorf("the main thread was stopped %d times", stops)
	}
	await(func(s sampled) bool { return s.Name == "late" && s.Value > 0 })
	process.Kill()
	for lines.Scan() {
		tlvtest.Parse(t, lines.Text())
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("once the process is gone, top ends with %v", cmd.ProcessState)
	}
}

func TestTopCountsSortsAndRefuses(t *testing.T) {
	_, top := startBusy(t)
	records := tlvtest.JSON(t, append(top, "ticks", "--count", "2", "--interval", "300ms", "--sort", "ticks", "--threads", "fast,busy"))
	if len(records) != 4 || tlvtest.Decode[sampled](t, records[2]).Name != "fast" {
		t.Errorf("got:\n%s", records)
	}
	for expression, want := range map[string]string{"tikcs": "did you mean ticks", "ticks = 0": "only reads"} {
		if result := tlvtest.Run(t, append(top, expression)); result.Status != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s gives %+v", expression, result)
		}
	}
}

func TestTopOnATerminal(t *testing.T) {
	_, top := startBusy(t)
	term := onTerminal(t, 80, nil, append(top, "ticks", "--interval", "0.1")...)
	term.expect("can be torn")
	term.press("\x1b[C")
	term.expect("ticks v")
	term.press("r")
	term.expect("ticks ^")
	term.press("q")
	term.expect("\x1b[?1049l")
	term.requireExit()
}
