package program

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// Steady runs a read of a process that is not paused. It fails with fault.NotReady if a library that the read
// used has been unloaded since the last Refresh, because what was read may then be the next library's.
func (p *Program) Steady(read func()) error {
	p.used = map[*Module]bool{}
	defer func() { p.used = nil }()
	read()
	for m := range p.used {
		if p.isUnloaded(m) {
			return fault.NotReady.Errorf("%s is being loaded or unloaded", m.Label)
		}
	}
	return nil
}

// use notes, for Steady, that an answer depends on where a module is.
func (p *Program) use(m *Module) {
	if p.used != nil && m != nil {
		p.used[m] = true
	}
}

// checkLoaded fails unless a module's variables are in place.
func (p *Program) checkLoaded(m *Module) error {
	if p.Target.CLibrary == nil || m == nil {
		return nil
	}
	return p.Target.CLibrary.CheckLoaded(m.Module)
}

func (p *Program) isUnloaded(m *Module) bool {
	code := fault.CodeOf(p.checkLoaded(m))
	return code == fault.NoSymbol || code == fault.NotReady
}

// whileLoaded returns an environment in which a library's variable fails once the library has gone. Values
// are lazy, and scripts and Go programs keep them while the process runs on.
func (p *Program) whileLoaded(env *value.Env, v *Variable, address uint64) *value.Env {
	if p.Target.Pauser == nil || v.Module == nil || v.Module == p.modules[0] {
		return env
	}
	guard := &libraryMemory{env: env, module: v.Module, variable: backend.Region{Start: address, End: address + max(v.Size, 1)}}
	guarded := *env
	guarded.Memory = guard
	if env.Writer != nil {
		guarded.Writer = guard
	}
	return &guarded
}

// libraryMemory checks each access to a library's own memory, or to one copy of its thread-local.
type libraryMemory struct {
	env      *value.Env
	module   *Module
	variable backend.Region
}

func (l *libraryMemory) check(addr uint64) error {
	if m := l.module; l.variable.Start <= addr && addr < l.variable.End || m.Start <= addr && addr < m.End {
		return m.program.checkLoaded(m)
	}
	return nil
}

// ReadMemory checks afterwards: a library that is still loaded then was loaded throughout.
func (l *libraryMemory) ReadMemory(addr uint64, buf []byte) error {
	err := l.env.Memory.ReadMemory(addr, buf)
	return cmp.Or(l.check(addr), err)
}

func (l *libraryMemory) WriteMemory(addr uint64, data []byte) error {
	if err := l.check(addr); err != nil {
		return err
	}
	return l.env.Writer.WriteMemory(addr, data)
}
