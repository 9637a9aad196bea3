package usage

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// previousLine is Ctrl-P. An arrow key is several bytes, and the editor waits only briefly for the rest.
const previousLine = "\x10"

// A terminal is tlv on a pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	pty    *os.File
	unread string
}

func onTerminal(t *testing.T, columns uint16, env []string, args ...string) *terminal {
	t.Helper()
	cmd := tlvtest.Command(t, args...)
	cmd.Env = append(append(cmd.Env, "TERM=xterm", "NO_COLOR="), env...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: columns})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return &terminal{t: t, cmd: cmd, pty: file}
}

// expect returns what tlv writes up to and including want.
func (term *terminal) expect(want string) string {
	term.t.Helper()
	for buf := make([]byte, 4096); !strings.Contains(term.unread, want); {
		n, err := term.pty.Read(buf)
		if term.unread += string(buf[:n]); err != nil {
			term.t.Fatalf("%q never came (%v); got:\n%q", want, err, term.unread)
		}
	}
	before, after, _ := strings.Cut(term.unread, want)
	term.unread = after
	return before + want
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	if _, err := term.pty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

// ask types keys at the prompt, and waits for want and then for the next prompt.
func (term *terminal) ask(keys, want string) string {
	term.t.Helper()
	term.press(keys)
	return term.expect(want) + term.expect("(tlv) ")
}

func (term *terminal) requireExit() {
	term.t.Helper()
	if err := term.cmd.Wait(); err != nil {
		term.t.Errorf("tlv ended with %v", err)
	}
}

func isPaused(t *testing.T, process *lab.Process) bool {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Contains(string(status), "tracing stop")
}

func TestPrompt(t *testing.T) {
	process, attach := startShards(t)
	config := []string{"XDG_CONFIG_HOME=" + t.TempDir()}
	term := onTerminal(t, 50, config, attach...)
	term.expect("(tlv) ")
	if !isPaused(t, process) {
		t.Error("the process runs at the prompt")
	}
	if result := tlvtest.Run(t, attach, "threads"); result.Status != 2 || !strings.Contains(result.Stderr, "already traced") {
		t.Errorf("a second tlv gives %+v", result)
	}
	term.ask("help\r", "Evaluate expressions")
	term.ask("pri\t a::v1\r", "kk {x: 1, y: 2, z: 3}")
	term.ask("print Pool<i\t\r", "\n13\r")
	term.ask("print 1<counte\t\r", "\ntrue\r")
	term.ask("print counte\t\r", "\n100\r")
	term.ask("print engine->qu\t + 41\r", "\n41\r")
	term.press("nonsense")
	term.expect("nonsense") // until the editor echoes, Ctrl-C is a signal and not a key
	term.ask("\x03", "^C")
	term.ask(previousLine+"\r", "\n41\r")

	table := term.ask("thread all print a::v1, a::v2, banner\r", "\x1b[1mTID")
	_, rows, _ := strings.Cut(table, "TID")
	for line := range strings.Lines("TID" + rows) {
		if line = regexp.MustCompile("\x1b\\[[0-9;]*[a-zA-Z]|[\r\n]").ReplaceAllString(line, ""); len([]rune(line)) > 50 {
			t.Errorf("wider than the terminal: %q", line)
		}
	}
	term.press("\x04")
	term.expect("exit")
	term.requireExit()
	process.Step(t)

	// The history outlives the session, and --no-stop leaves the process running.
	term = onTerminal(t, 200, append(config, "NO_COLOR=1"), append(attach, "--no-stop")...)
	term.expect("(tlv) ")
	if table := term.ask(previousLine+"\r", "reactor-3"); strings.Contains(table, "\x1b[1m") || isPaused(t, process) {
		t.Errorf("color, or a paused process, after:\n%q", table)
	}
	term.press("detach\r")
	term.requireExit()
}

func TestSignalsToTlvLeaveTheProcessRunning(t *testing.T) {
	process, attach := startShards(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		term := onTerminal(t, 80, nil, attach...)
		term.expect("(tlv) ")
		if err := term.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if _ = term.cmd.Wait(); signal != syscall.SIGKILL && term.cmd.ProcessState.ExitCode() != 128+int(signal) {
			t.Errorf("after %v, tlv ends with %v", signal, term.cmd.ProcessState)
		}
		process.Step(t)
	}
}

func TestKillingABatchAtRandomMoments(t *testing.T) {
	process, attach := startShards(t)
	args := slices.Concat(attach, []string{"--no-stop"})
	for range 200 {
		args = append(args, "-c", "thread all print counter")
	}
	random := rand.New(rand.NewPCG(4, 1))
	for range 5 {
		term := onTerminal(t, 80, nil, args...)
		term.expect("reactor-3")
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		_ = term.cmd.Process.Kill()
		_ = term.cmd.Wait()
		process.Step(t)
	}
	tlvtest.JSON(t, attach, "thread all print counter").Match(t, process.Reports.Named("counter"))
}
