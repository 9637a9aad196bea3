package lab

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait for a fixture. It allows for a loaded, emulated machine.
const patience = 2 * time.Minute

// Process is a running fixture. It is killed when the test ends.
type Process struct {
	PID int
	// Reports holds everything reported up to the latest "ready".
	Reports Reports
	// Lines holds the other lines printed up to then.
	Lines []string

	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Reader
	// reap must not start before the process is meant to end: in a test that traces
	// the process, a waiting parent would steal the tracer's events.
	reap func() error
}

// Start runs a program and waits until it prints "ready" and the threads that
// say they have parked are asleep.
func Start(t testing.TB, program *Program, args ...string) *Process {
	t.Helper()
	return StartCommand(t, exec.Command(program.Path, args...))
}

// StartCommand is [Start] for a command with its own environment, loader or namespaces.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	if cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	p, err := start(cmd)
	check(t, err)
	t.Cleanup(p.Kill)
	p.AwaitReady(t)
	return p
}

func start(cmd *exec.Cmd) (*Process, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	cmd.Stdout, cmd.Stderr = childStdout, childStdout
	if err := startWithCoresAllowed(cmd); err != nil {
		stdout.Close()
		return nil, err
	}
	return &Process{
		PID: cmd.Process.Pid, cmd: cmd, stdin: stdin, stdout: stdout,
		lines: bufio.NewReader(stdout), reap: sync.OnceValue(cmd.Wait),
	}, nil
}

// Send writes a line to the process's standard input.
func (p *Process) Send(t testing.TB, line string) {
	t.Helper()
	_, err := fmt.Fprintln(p.stdin, line)
	check(t, err)
}

// ReadLine returns the next line of the process's output.
func (p *Process) ReadLine(t testing.TB) string {
	t.Helper()
	line, err := p.readLine()
	check(t, err)
	return line
}

// AwaitReady reads up to the next "ready", and returns the reports on the way.
func (p *Process) AwaitReady(t testing.TB) Reports {
	t.Helper()
	known := len(p.Reports)
	check(t, p.awaitReady())
	return p.Reports[known:]
}

// Step releases a fixture from report_step, and waits until it is ready again.
func (p *Process) Step(t testing.TB) Reports {
	t.Helper()
	p.Send(t, "")
	return p.AwaitReady(t)
}

// Wait closes the process's standard input and waits for it to end.
func (p *Process) Wait(t testing.TB) *os.ProcessState {
	t.Helper()
	p.stdin.Close()
	check(t, p.awaitEnd())
	return p.cmd.ProcessState
}

// Kill ends the process now.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.awaitEnd()
	p.stdout.Close()
}

func (p *Process) awaitEnd() error {
	ended := make(chan struct{})
	go func() {
		_ = p.reap() // the status is in ProcessState
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("process %d has not ended after %v", p.PID, patience)
	}
}

func (p *Process) readLine() (string, error) {
	deadlineErr := p.stdout.SetReadDeadline(time.Now().Add(patience))
	line, err := p.lines.ReadString('\n')
	if err = cmp.Or(err, deadlineErr); err != nil {
		return "", fmt.Errorf("reading from %s: %w; it printed:\n%s\n%s", p.cmd.Path, err, strings.Join(p.Lines, "\n"), line)
	}
	return strings.TrimSuffix(line, "\n"), nil
}

func (p *Process) awaitReady() error {
	var parked []string
	for {
		line, err := p.readLine()
		if err != nil {
			return err
		}
		if line == "ready" {
			return p.awaitAsleep(parked)
		}
		if tid, ok := strings.CutPrefix(line, "parked "); ok {
			parked = append(parked, tid)
		} else if report, ok := ParseReport(line); ok {
			p.Reports = append(p.Reports, report)
		} else {
			p.Lines = append(p.Lines, line)
		}
	}
}

// awaitAsleep closes the gap between a thread saying that it parks and doing so.
func (p *Process) awaitAsleep(tids []string) error {
	deadline := time.Now().Add(patience)
	for _, tid := range tids {
		for p.isRunning(tid) {
			if time.Now().After(deadline) {
				return fmt.Errorf("thread %s says that it has parked, but keeps running", tid)
			}
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

func (p *Process) isRunning(tid string) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/status", p.PID, tid)) // absent if it is in a PID namespace
	return strings.Contains(string(status), "State:\tR") || strings.Contains(string(status), "State:\tD")
}
