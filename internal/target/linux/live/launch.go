package live

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

// Command is a program to launch. The fields mean what they do in [exec.Cmd], except that Args
// holds only the arguments after the program's name.
type Command struct {
	Path           string
	Args           []string
	Dir            string
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Launch starts a program and leaves it paused at its entry point, with its libraries loaded.
// It has its own process group, and dies with tlv unless it is detached.
func Launch(command Command, mon *monitor.Monitor) (*Process, error) {
	group, err := tracee.New(mon)
	if err != nil {
		return nil, err
	}
	if err := checkProc(); err != nil {
		return nil, errors.Join(err, group.Release())
	}
	cmd := &exec.Cmd{
		Path: command.Path, Args: append([]string{command.Path}, command.Args...), Dir: command.Dir, Env: command.Env,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
		WaitDelay: time.Second, // its children may keep its output open
	}
	p := &Process{monitor: mon, group: group, child: &child{cmd: cmd}, known: map[int]knownThread{}}
	p.newEpoch()
	if err := group.Do(p.start); err != nil {
		p.child.kill()
		_ = p.resume() // the first failure is the one that matters
		p.child.disown()
		if p.memory != nil {
			_ = p.memory.Close()
		}
		if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Op == "fork/exec" {
			err = pathErr.Err
		}
		if errors.Is(err, syscall.ENOEXEC) {
			err = fault.Unsupported.Errorf("it is not a program for this %s machine; run it where it belongs, and attach there or bring its core", tracee.Host.Name)
		}
		return nil, fault.CodeOf(err).Errorf("cannot start %s: %w", command.Path, err)
	}
	return p, nil
}

func (p *Process) start() (err error) {
	if err := p.group.Start(p.child.cmd); err != nil {
		return err
	}
	p.pid = p.child.cmd.Process.Pid
	if err := p.child.killWithParent(); err != nil {
		return err
	}
	if err := checkArchitecture(p.pid, p.pid); err != nil {
		return err
	}
	if p.memory, err = tracee.OpenMemory(p.pid); err != nil {
		return tracee.Refusal(p.pid, p.pid, err)
	}
	return p.group.RunToEntry(p.monitor.Context(), p.memory)
}

// child is a process that tlv has started, and so must reap.
type child struct {
	cmd      *exec.Cmd
	killPipe []*os.File
	dying    bool
}

// killWithParent makes the kernel kill the child when tlv ends in any way: closing either end of a pipe
// sends a signal of choice to the owner of the other. Unlike a parent-death signal this can be
// undone, and unlike PTRACE_O_EXITKILL it holds while the child is not traced.
func (c *child) killWithParent() error {
	const setSignal = 10 // F_SETSIG
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	c.killPipe = []*os.File{r, w}
	return errors.Join(c.control(unix.F_SETOWN, c.cmd.Process.Pid),
		c.control(setSignal, int(syscall.SIGKILL)), c.control(unix.F_SETFL, unix.O_ASYNC))
}

func (c *child) control(command, argument int) error {
	for _, end := range c.killPipe {
		if _, err := unix.FcntlInt(end.Fd(), command, argument); err != nil {
			return os.NewSyscallError("fcntl", err)
		}
	}
	return nil
}

func (c *child) kill() {
	if c.cmd.Process != nil && !c.dying {
		_ = c.cmd.Process.Kill() // it fails only if the child has ended
	}
	c.dying = true
}

// disown undoes killWithParent for a child that is no longer traced, and reaps it whenever it ends. For one that
// is dying, it returns once its output has been copied.
func (c *child) disown() {
	_ = c.control(unix.F_SETFL, 0) // clearing flags cannot fail
	for _, end := range c.killPipe {
		_ = end.Close()
	}
	reap := func() { _ = c.cmd.Wait() } // how it ended is not an error for tlv
	if c.dying {
		reap()
	} else {
		go reap()
	}
}
