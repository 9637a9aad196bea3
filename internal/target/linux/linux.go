// Package linux makes a Target of a Linux process, live or in a core: it lists the modules,
// finds their files, and locates each thread's thread-locals.
//
// What cannot change is kept until the process calls exec, and what can is kept for one epoch.
package linux

import (
	"sync"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// Options says where a target's files come from.
type Options struct {
	Finder *finder.Finder
	// Executable is the file that the user named, or nil to have it found.
	Executable *elffile.File
	// Written is when a core was written, if that is known.
	Written time.Time
	Monitor *monitor.Monitor
}

// New returns the Target of a process, which is safe for concurrent use. Closing it closes the process.
func New(process backend.Linux, options Options) (*backend.Target, error) {
	if file := options.Executable; file != nil && file.Arch() != process.Arch() {
		return nil, fault.MissingFile.Errorf("%s is for %s, and the process is %s: name the program that it ran", file.Path(), file.Arch().Name, process.Arch().Name)
	}
	first, err := newProgram(process, options)
	if err != nil {
		return nil, err
	}
	if options.Executable != nil {
		if err := first.checkNamedExecutable(); err != nil {
			return nil, err
		}
	}
	t := &target{Linux: process, options: options, program: first}
	result := &backend.Target{Process: t, Loader: t, CLibrary: t, Registers: process, Auxv: process.Auxv, HostPath: options.Finder.InSysroot}
	result.Space, _ = process.(backend.AddressSpace)
	result.Writer, _ = process.(backend.MemoryWriter)
	result.Pauser, _ = process.(backend.Pauser)
	result.Runner, _ = process.(backend.Runner)
	if first.observer != nil {
		result.Loader, result.CLibrary, result.Nonblocking = checkedThreadData{t}, checkedThreadData{t}, true
	}
	if first.live {
		result.Dumper = t
	} else {
		result.Process = fileBackedCore{process, first}
	}
	return result, nil
}

// target passes each question to the program that the process runs now.
type target struct {
	backend.Linux
	options Options

	mu      sync.Mutex
	program *program
}

// ask answers a question under the lock, after noticing any exec.
func ask[T any](t *target, question func(*program) (T, error)) (answer T, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if epoch := t.Epoch(); epoch != t.program.epoch {
		if t.program.wasReplaced() {
			next, err := newProgram(t.Linux, t.options)
			if err != nil {
				return answer, err
			}
			t.program = next
		}
		t.program.epoch = epoch
	}
	return question(t.program)
}

func (t *target) Modules() ([]*backend.Module, error) {
	return ask(t, func(p *program) ([]*backend.Module, error) {
		if err := p.list(); err != nil {
			return nil, err
		}
		modules := make([]*backend.Module, len(p.modules))
		for i, m := range p.modules {
			modules[i] = &m.Module
		}
		return modules, nil
	})
}

func (t *target) ThreadPointer(tid int) (backend.ThreadPointer, error) {
	return ask(t, func(p *program) (backend.ThreadPointer, error) { return p.threadPointer(tid) })
}

// askAbout is ask for a question about a module, which must still be loaded.
func askAbout[T any](t *target, public *backend.Module, question func(*program, *module) (T, error)) (T, error) {
	return ask(t, func(p *program) (answer T, err error) {
		m, err := p.loadedModule(public)
		if err != nil {
			return answer, err
		}
		return question(p, m)
	})
}

func (t *target) CheckLoaded(public *backend.Module) error {
	_, err := askAbout(t, public, func(p *program, m *module) (*module, error) { return m, p.checkStage(m, loaded.Relocated) })
	return err
}

func (t *target) Block(tid int, public *backend.Module, trail *backend.Trail) (uint64, error) {
	return askAbout(t, public, func(p *program, m *module) (uint64, error) { return p.block(tid, m, trail) })
}

func (t *target) Emulated(tid int, public *backend.Module, control uint64, trail *backend.Trail) (uint64, error) {
	return askAbout(t, public, func(p *program, m *module) (uint64, error) { return p.emulated(tid, m, control, trail) })
}

func (t *target) Binding(public *backend.Module, symbol object.Symbol) (*backend.Module, error) {
	return askAbout(t, public, func(p *program, m *module) (*backend.Module, error) {
		definer, err := p.binding(m, symbol)
		if err != nil {
			return nil, err
		}
		return &definer.Module, nil
	})
}

func (t *target) Errno(tid int, trail *backend.Trail) (uint64, error) {
	return ask(t, func(p *program) (uint64, error) { return p.errno(tid, trail) })
}

func (t *target) ControlBlock(tid int) ([]backend.Region, error) {
	return ask(t, func(p *program) ([]backend.Region, error) { return p.controlBlock(tid) })
}

func (t *target) BlockSlot(tid int, public *backend.Module) (uint64, bool) {
	addr, err := askAbout(t, public, func(p *program, m *module) (uint64, error) { return p.blockSlot(tid, m) })
	return addr, err == nil && addr != 0
}

func (t *target) Initializer(public *backend.Module) (uint64, bool) {
	addr, err := askAbout(t, public, func(_ *program, m *module) (uint64, error) { return m.image.Initializer() })
	return addr, err == nil && addr != 0
}

func (t *target) LoadEvent() (uint64, bool) {
	addr, err := ask(t, (*program).loadEvent)
	return addr, err == nil && addr != 0
}
