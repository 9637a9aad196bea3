package live

import (
	"errors"
	"io"
	"os"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
	"github.com/tlv/tlv/ptrace"
)

// Attach opens a running process, after checking that it may be traced. It stops nothing.
func Attach(pid int, mon *monitor.Monitor) (*Process, error) { return open(pid, mon, false) }

func open(pid int, mon *monitor.Monitor, observed bool) (*Process, error) {
	tracer, err := ptrace.New() // it knows whether this system can trace at all
	if err != nil {
		return nil, fault.Unsupported.Errorf("%w", err)
	}
	tracer.Close()
	if err := checkProc(); err != nil {
		return nil, err
	}
	if err := checkProcess(pid); err != nil {
		return nil, err
	}
	memory, err := tracee.OpenMemory(pid)
	tid := memory.LivingThread()
	status, _ := procfs.ReadStatus(tid)
	switch {
	case !procfs.Alive(pid, tid):
		err = fault.Failed.Errorf("process %d is a zombie: it has exited, and its parent has not collected it yet", pid)
	case err != nil && observed:
		err = tracee.Refusal(pid, 0, err) // another tracer is not the cause
	case err != nil || status.Tracer != 0 && !observed:
		err = tracee.Refusal(pid, tid, err)
	default:
		err = checkArchitecture(pid, tid)
	}
	if err != nil {
		_ = memory.Close()
		return nil, err
	}
	return &Process{pid: pid, monitor: mon, observed: observed, memory: memory, known: map[int]knownThread{}}, nil
}

// checkProc keeps tlv from describing one process and stopping another.
func checkProc() error {
	if procfs.IsOwn() {
		return nil
	}
	return fault.Unsupported.Errorf("/proc is not mounted, or belongs to another PID namespace than tlv: " +
		"mount this one's (unshare --mount-proc), or enter both namespaces (nsenter --pid --mount)")
}

func checkProcess(pid int) error {
	status, err := procfs.ReadStatus(pid)
	task, _ := procfs.ReadTask(pid, pid)
	switch {
	case errors.Is(err, os.ErrPermission):
		return tracee.Refusal(pid, pid, err)
	case err != nil:
		return fault.Failed.Errorf("no such process: %d", pid)
	case status.Process == os.Getpid():
		return fault.Failed.Errorf("process %d is tlv itself, which cannot stop its own threads", pid)
	case status.Process != pid:
		return fault.Failed.Errorf("%d is a thread, not a process: attach to its process, %d", pid, status.Process)
	case task.InKernel():
		return fault.Unsupported.Errorf("process %d (%q) is a kernel thread: it has no program to debug", pid, task.Name)
	}
	return nil
}

func checkArchitecture(pid, tid int) error {
	file, err := os.Open(procfs.Path(tid, "exe"))
	if err != nil {
		return tracee.Refusal(pid, tid, err)
	}
	defer file.Close()
	var raw [20]byte // e_ident, e_type and e_machine
	if _, err := io.ReadFull(file, raw[:]); err != nil {
		return fault.Unreadable.Errorf("cannot read the program of process %d: %w", pid, err)
	}
	header, _ := elfparse.Header(raw[:])
	found, err := elfparse.Arch(header)
	if err != nil {
		return fault.Unsupported.Errorf("process %d: %w", pid, err)
	}
	if found != tracee.Host {
		return fault.Unsupported.Errorf("process %d is %s, and this tlv is for %s: use the matching tlv, or a core file",
			pid, found.Name, tracee.Host.Name)
	}
	return nil
}
