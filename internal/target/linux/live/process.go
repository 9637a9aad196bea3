// Package live is the back end for running Linux processes.
//
// tlv traces a process only while it is paused, or run by Continue and StepInstruction. If tlv
// is killed, the kernel lets the process go with its signals intact. It does not clear debug
// registers or trap instructions: a breakpoint or watchpoint that is set at that moment ends
// the process with SIGTRAP when it is next hit.
package live

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

// Process is a live process. It is safe for concurrent use, but calls are serialized: to do
// anything during Continue, end its context first.
//
// An exec that Continue does not report makes every later call fail, because all that was
// learned about the old program would be wrong for the new one.
type Process struct {
	pid      int
	monitor  *monitor.Monitor
	observed bool // it is never traced

	mu     sync.Mutex
	memory *tracee.Memory
	group  *tracee.Group // nil unless paused
	child  *child        // nil unless launched
	epoch  uint64
	paused pausedState
	inner  containerIDs
	known  map[int]knownThread

	guesses guesses

	reportNewThreads bool
	reportExit       int
}

// pausedState is what has been read since the threads last ran.
type pausedState struct {
	names     map[int]string
	pointers  map[int]uint64
	registers map[int]*machine.Registers
	pages     map[uint64][]byte
}

var _ interface {
	backend.Linux
	backend.Pager
	backend.Pauser
	backend.MemoryWriter
	backend.Runner
} = (*Process)(nil)

// PID returns the process id.
func (p *Process) PID() int { return p.pid }

// Arch returns the architecture, which is this machine's.
func (p *Process) Arch() *machine.Arch { return tracee.Host }

// Root returns a path to the process's root directory.
func (p *Process) Root() string { return p.path("root") }

// Executable returns a path that opens the running program's file, even if that was deleted.
// It is a symbolic link to the name that the file has for the process.
func (p *Process) Executable() string { return p.path("exe") }

func (p *Process) path(name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return procfs.Path(p.memory.LivingThread(), name)
}

// Auxv returns the auxiliary vector.
func (p *Process) Auxv() (map[uint64]uint64, error) {
	return throughThread(p, func(int) (map[uint64]uint64, error) { return p.memory.Auxv() })
}

// Mappings lists the address space.
func (p *Process) Mappings() ([]backend.Mapping, error) {
	mappings, err := throughThread(p, procfs.Mappings)
	return p.underRoot(mappings), err
}

// FindMapping implements backend.MappingFinder.
func (p *Process) FindMapping(addr uint64) (backend.Mapping, bool) {
	area, err := throughThread(p, func(tid int) (procfs.Area, error) { return procfs.NextArea(tid, addr) })
	return p.underRoot([]backend.Mapping{area.Mapping})[0], err == nil && area.Start <= addr
}

// underRoot changes the paths, which the kernel gives from tlv's root, to those of a process in a chroot.
func (p *Process) underRoot(mappings []backend.Mapping) []backend.Mapping {
	if root, _ := os.Readlink(p.Root()); len(root) > 1 {
		for i, mapping := range mappings {
			if strings.HasPrefix(mapping.Path, root+"/") {
				mappings[i].Path = mapping.Path[len(root):]
			}
		}
	}
	return mappings
}

// throughThread reads a fact about the whole process through one thread, and again if that
// thread has exited meanwhile.
func throughThread[T any](p *Process, read func(tid int) (T, error)) (T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		tid := p.memory.LivingThread()
		result, err := read(tid)
		if err := p.memory.Check(); err != nil {
			return *new(T), err
		}
		if p.memory.LivingThread() == tid {
			return result, err
		}
	}
}

// Epoch changes whenever memory may have changed.
func (p *Process) Epoch() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == nil {
		p.epoch++
	}
	return p.epoch
}

func (p *Process) newEpoch() {
	p.epoch++
	p.paused = pausedState{names: map[int]string{}, pointers: map[int]uint64{}, registers: map[int]*machine.Registers{}}
}

// Paused reports whether the threads are stopped.
func (p *Process) Paused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.group != nil
}

// Pause stops every thread. One that will not stop gets a warning, and is left out.
func (p *Process) Pause(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pause(ctx)
}

func (p *Process) pause(ctx context.Context) error {
	if p.group != nil {
		return nil
	}
	threads, err := p.runningThreads()
	if err != nil {
		return err
	}
	tids, names := idsAndNames(threads)
	group, err := p.newGroup()
	if err != nil {
		return err
	}
	group.PreferHardware = p.child == nil
	if err := group.Quietly(func() error { return group.Stop(ctx, p.memory, tids) }); err != nil {
		return errors.Join(err, group.Release())
	}
	p.newEpoch()
	p.group, p.paused.names = group, names
	return nil
}

// Resume removes all breakpoints and watchpoints, and stops tracing the process.
func (p *Process) Resume() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.resume()
}

func (p *Process) resume() error {
	group := p.group
	p.group = nil
	p.newEpoch()
	if group == nil {
		return nil
	}
	return group.Release()
}

// Close kills a process that was launched, and lets any other go on.
func (p *Process) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil {
		p.child.kill()
	}
	return p.detach()
}

// Detach is like Close, but lets a launched process go on too, even after tlv has ended.
func (p *Process) Detach() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.detach()
}

func (p *Process) detach() error {
	err := p.resume()
	if p.child != nil {
		p.child.disown()
		p.child = nil
	}
	_ = p.memory.Close() // it fails only the second time
	return err
}
