package usage

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var (
	tracing  = []string{"-c", "config max-string 2000", "-c", "trace tick 4200 + 42, text", "-c", "continue"}
	flooding = []string{"-c", "config max-string 60000", "-c", "trace tick text", "-c", "continue"}
)

// A job is tlv attached to ticker.c, with both of its outputs in one pipe.
type job struct {
	*exec.Cmd
	t       *testing.T
	process *lab.Process
	pipe    io.Closer
	output  *bufio.Reader
}

func newJob(t *testing.T, args ...string) *job {
	t.Helper()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"ticker.c"}}))
	return &job{Cmd: tlvtest.Command(t, append(tlvtest.Attach(process), args...)...), t: t, process: process}
}

func (j *job) check(err error) {
	j.t.Helper()
	if err != nil {
		j.t.Fatal(err)
	}
}

func (j *job) start() *job {
	j.t.Helper()
	pipe, err := j.StdoutPipe()
	j.check(err)
	j.pipe, j.output, j.Stderr = pipe, bufio.NewReader(pipe), j.Stdout
	j.check(j.Start())
	return j
}

// expect reads up to a line that has want.
func (j *job) expect(want string) {
	j.t.Helper()
	for line := ""; !strings.Contains(line, want); {
		next, err := j.output.ReadString('\n')
		if err != nil {
			j.t.Fatalf("%q never came; the last line was %.200q", want, line)
		}
		line = next
	}
}

func (j *job) signal(number syscall.Signal) { j.check(j.Process.Signal(number)) }

func (j *job) requireRunning() {
	j.t.Helper()
	j.process.Send(j.t, "")
	if answer := j.process.ReadLine(j.t); answer != "running" {
		j.t.Fatalf("the process says %q", answer)
	}
}

func (j *job) requireExit(status int) {
	j.t.Helper()
	if _ = j.Wait(); j.ProcessState.ExitCode() != status {
		j.t.Errorf("tlv ended with %v, want status %d", j.ProcessState, status)
	}
	j.requireRunning()
}

// rest returns the output up to tlv's end.
func (j *job) rest() string {
	text, err := io.ReadAll(j.output)
	j.check(err)
	return string(text)
}

// ignoring starts a command through a shell that ignores signals.
func ignoring(cmd *exec.Cmd, signals string) *exec.Cmd {
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' ` + signals + `; exec "$@"`, "sh"}, cmd.Args...)
	return cmd
}

func TestSignalsThatLeaveATraceGoing(t *testing.T) {
	t.Parallel()
	j := newJob(t, tracing...)
	ignoring(j.Cmd, "HUP INT TSTP")
	j.start().expect("4242")
	for _, number := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTSTP, syscall.SIGUSR1, syscall.SIGALRM, 32, 33, 34, 35, 64} {
		j.signal(number)
	}
	for range 50 { // more than the pipe held
		j.expect("4242")
	}
	j.signal(syscall.SIGTERM)
	j.requireExit(128 + int(syscall.SIGTERM))
}

func TestLaunchedProgramInheritsIgnoredSignals(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"dispositions.c"}})
	want, err := ignoring(exec.Command(program.Path), "HUP INT TSTP TTOU").Output()
	if err != nil {
		t.Fatal(err)
	}
	got := tlvtest.Finish(t, ignoring(tlvtest.Command(t, "exec", program.Path, "-c", "continue"), "HUP INT TSTP TTOU"))
	requireAll(t, got.Stdout, "SigIgn:", string(want))
}

func TestReaderThatGoes(t *testing.T) {
	t.Parallel()
	j := newJob(t, tracing...).start()
	j.expect("4242")
	j.check(j.pipe.Close())
	j.requireExit(1)
}

func TestReaderThatStalls(t *testing.T) {
	t.Parallel()
	j := newJob(t, slices.Concat(flooding, []string{"--json"})...).start()
	j.expect("xxxx")
	j.requireRunning()
	j.expect(`{"event":"dropped","count":`)
	j.requireRunning()
	j.signal(syscall.SIGINT)
	j.requireExit(1)

	j = newJob(t, flooding...).start()
	j.expect("xxxx")
	j.requireRunning()
	j.signal(syscall.SIGHUP)
	j.requireExit(128 + int(syscall.SIGHUP))
}

func TestResultsWaitForTheirReaderAfterDetaching(t *testing.T) {
	t.Parallel()
	j := newJob(t, "-c", "config max-string 60000", "-c", "break tick", "-c", "continue", "-c", "print text, text, text, text", "-c", "print 4242").start()
	j.expect("Breakpoint 1: ")
	j.requireRunning()
	j.expect("4242")
	j.requireExit(0)
}

func TestSuspendingLetsTheProcessGo(t *testing.T) {
	t.Parallel()
	j := newJob(t, tracing...).start()
	j.expect("4242")
	j.signal(syscall.SIGTSTP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(j.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		t.Fatalf("tlv did not stop: %#x, %v", status, err)
	}
	j.requireRunning()
	j.signal(syscall.SIGCONT)
	for range 50 { // more than the pipe held
		j.expect("4242")
	}
	j.signal(syscall.SIGINT)
	requireAll(t, j.rest(), "Interrupted")
	j.requireExit(0)
}

func TestInterruptEndsTheBatch(t *testing.T) {
	t.Parallel()
	config := t.TempDir()
	writeFile(t, filepath.Join(config, "tlv", "init"), "trace tick 4200 + 42\ncontinue")
	inInit := newJob(t, "-c", "print 7700 + 77")
	inInit.Env = append(inInit.Env, "XDG_CONFIG_HOME="+config)
	piped := newJob(t)
	piped.Stdin = strings.NewReader("trace tick 4200 + 42\ncontinue" + strings.Repeat("\n", 10000) + "print 7700 + 77\n")
	for _, j := range []*job{inInit, piped} {
		j.start().expect("4242")
		j.signal(syscall.SIGINT)
		if rest := j.rest(); strings.Contains(rest, "\n7777\n") {
			t.Errorf("%v went on after Ctrl-C", j.Args)
		}
		j.requireExit(1)
	}
}

func TestInterruptEndsAnEndlessPrinter(t *testing.T) {
	t.Parallel()
	script := writeFile(t, filepath.Join(t.TempDir(), "endless.star"), "def show(v):\n    while True:\n        pass\nprinter('box', show)\n")
	j := newJob(t, "-x", script, "-c", "trace tick 4200 + 42", "-c", "trace tick box", "-c", "continue").start()
	j.expect("4242")
	j.signal(syscall.SIGINT)
	requireAll(t, j.rest(), "nterrupted")
	_ = j.Wait() // the status depends on which part of the hit was cut short
	j.requireRunning()
}

func TestSourcingAPipe(t *testing.T) {
	t.Parallel()
	silent, written := filepath.Join(t.TempDir(), "silent"), filepath.Join(t.TempDir(), "written")
	j := newJob(t, "-c", "source "+written, "-c", "source "+silent)
	j.check(syscall.Mkfifo(silent, 0o600))
	j.check(syscall.Mkfifo(written, 0o600))
	j.start()
	j.check(os.WriteFile(written, []byte("print 4200 + 42\n"), 0o600))
	requireAll(t, j.rest(), "4242\n", fmt.Sprintf("%s did not end within %v", silent, 2*time.Second))
	j.requireExit(1)
}

func TestClosingTheTerminalDuringATrace(t *testing.T) {
	t.Parallel()
	j := newJob(t)
	term := onTerminal(t, 80, nil, append(tlvtest.Attach(j.process), tracing...)...)
	term.expect("4242")
	term.press("\x13") // Ctrl-S
	j.requireRunning()
	j.check(term.pty.Close())
	_ = term.cmd.Wait() // the hangup and the failed write compete for the status
	j.requireRunning()
}
