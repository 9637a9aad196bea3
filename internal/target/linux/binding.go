package linux

import (
	"debug/elf"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// binding trusts what the loader wrote into m's GOT, and otherwise repeats its search.
func (p *program) binding(m *module, symbol object.Symbol) (*module, error) {
	if m.executable || !symbol.Preemptible {
		return m, nil
	}
	name := symbol.Name
	if symbol.Kind == object.Emulated {
		name = controlPrefix + name
	}
	if definer := m.bindings[name]; definer != nil {
		return definer, nil
	}
	if err := p.list(); err != nil {
		return nil, err
	}
	references, err := m.image.References(name)
	if err != nil {
		return nil, err
	}
	for _, reference := range references {
		definer, err := p.resolved(reference, name, []*module{m}) // most symbols are not interposed
		if definer == nil && err == nil {
			definer, err = p.resolved(reference, name, p.modules)
		}
		if err != nil {
			return nil, err
		}
		if definer != nil {
			m.bindings[name] = definer // the loader keeps it loaded for as long as m
			return definer, nil
		}
	}
	definer, err := p.firstDefiner(m, name)
	if err == nil && len(references) == 0 {
		m.bindings[name] = definer
	}
	return definer, err
}

// resolved returns the module that a relocation was bound to, or nil if that is no candidate or does not show yet.
func (p *program) resolved(r loaded.Relocation, name string, candidates []*module) (*module, error) {
	word, err := loaded.Word(p.process, r.Addr)
	if err != nil {
		return nil, err
	}
	switch types := p.process.Arch().Relocations; {
	case r.Type == types.GlobalData, r.Type == types.Absolute:
		return moduleAmong(candidates, word-uint64(r.Addend)), nil
	case types.Dynamic[r.Type] == machine.GeneralDynamic:
		return p.moduleWithID(word, candidates), nil
	case types.Dynamic[r.Type] == machine.InitialExec:
		return p.moduleAtOffset(word-uint64(r.Addend), name, candidates), nil
	case types.Dynamic[r.Type] == machine.Descriptor:
		// The argument is an offset from the thread pointer, or points to the module's id.
		argument, err := loaded.Word(p.process, r.Addr+8)
		if definer := p.moduleAtOffset(argument-uint64(r.Addend), name, candidates); definer != nil || err != nil {
			return definer, err
		}
		id, _ := loaded.Word(p.process, argument)
		return p.moduleWithID(id, candidates), nil
	}
	return nil, nil
}

func (p *program) moduleWithID(id uint64, candidates []*module) *module {
	if p.prepare() != nil {
		return nil
	}
	for _, m := range candidates {
		if m.TLSSize == 0 {
			continue
		}
		if placement, err := p.place(m); err == nil && placement.ModuleID == id {
			return m
		}
	}
	return nil
}

// moduleAtOffset returns the module that has the named variable at a distance from the thread pointer.
func (p *program) moduleAtOffset(offset uint64, name string, candidates []*module) *module {
	threads, _ := p.process.Threads() // without any, the search order decides
	for _, thread := range threads {
		tp, err := p.begin(thread.ID, nil)
		if err != nil {
			continue
		}
		for _, m := range candidates {
			if m.TLSSize == 0 {
				continue
			}
			block, err := p.block(thread.ID, m, nil)
			if within := tp + offset - block; err == nil && within < m.TLSSize {
				// Without the module's file, the range must do.
				if symbol, ok := m.image.Lookup(name); !ok || symbol.Value == within {
					return m
				}
			}
		}
		break
	}
	return nil
}

// firstDefiner searches the libraries that are certain to come before m in its scope: those
// that the program started with. One that dlopen loaded may be private.
func (p *program) firstDefiner(m *module, name string) (*module, error) {
	if symbolic, err := m.image.HasFlag(elf.DF_SYMBOLIC, elf.DT_SYMBOLIC); symbolic || err != nil {
		return m, err
	}
	for _, other := range p.modules {
		if other == m {
			break
		}
		if !other.permanent || other.Namespace != m.Namespace {
			continue
		}
		if _, ok := other.image.Lookup(name); ok {
			return other, nil
		}
	}
	return m, nil
}
