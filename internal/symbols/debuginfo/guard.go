package debuginfo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// unitGuard is the flag that covers all of a unit's thread-locals that have none of their own.
const unitGuard = "__tls_guard"

// Guard returns the thread-local whose first byte becomes 1 when a thread runs v's dynamic
// initialiser. It returns nil if v is valid from its initial image. DWARF does not tell the
// two apart, and a guard also covers what merely has a destructor, so the code decides.
func (m *Module) Guard(v *Variable) (*Variable, error) {
	if v.Symbol == nil || !v.PerThread() || v.Entry != nil && (v.Entry.Unit.Language.IsC() || v.Entry.Unit.Language.IsRust()) {
		return nil, nil
	}
	if v.Entry != nil {
		defer v.Entry.Unit.Release() // a listing would keep every variable's unit resident
	}
	symbol, err := m.rememberedGuardOf(v)
	if symbol == nil {
		return nil, err
	}
	guard := m.storedAs(&namedSymbol{Symbol: *symbol})
	guard.Names = []Name{{Path: cxxname.Path{{Name: symbol.Name}}}}
	return guard, nil
}

func (m *Module) guardOf(v *Variable) (*object.Symbol, error) {
	if len(m.ownGuards(v)) > 0 {
		return m.ownGuardOf(v)
	}
	return m.unitGuardOf(v)
}

// guardsCalled returns the guards that had a name before link-time optimisation.
func (m *Module) guardsCalled(name string) []object.Symbol {
	if m.guards == nil {
		m.guards = map[string][]object.Symbol{}
		for _, symbol := range m.File.Symbols().ThreadLocals() {
			if strings.HasPrefix(symbol.Name, "_ZGV") || strings.HasPrefix(symbol.Name, unitGuard) {
				stem, _ := cxxname.Stem(symbol.Name)
				m.guards[stem] = append(m.guards[stem], symbol)
			}
		}
	}
	return slices.Clone(m.guards[name])
}

// ownGuards returns the guards that are named after v. Function statics, inline variables
// and members of templates have one.
func (m *Module) ownGuards(v *Variable) []object.Symbol {
	stem, _ := cxxname.Stem(v.Symbol.Name)
	name := fmt.Sprintf("_ZGV%d%s", len(stem), stem)
	if encoding, mangled := strings.CutPrefix(stem, "_Z"); mangled {
		name = "_ZGV" + encoding
	}
	return slices.DeleteFunc(m.guardsCalled(name), func(guard object.Symbol) bool {
		return guard.Group != v.Symbol.Group && guard.Group != 0 && v.Symbol.Group != 0
	})
}

func (m *Module) ownGuardOf(v *Variable) (*object.Symbol, error) {
	guards := m.ownGuards(v)
	if len(guards) == 1 && isScalar(v) {
		return &guards[0], nil // it has no destructor
	}
	functions, err := m.codeAround(v, guards)
	if err != nil {
		return nil, err
	}
	tailored := m.tailoredTo(v, functions, guards)
	for _, f := range functions {
		// After link-time optimisation, namesakes have a guard each.
		checked := f.checked(guards)
		if len(checked) != 1 || !slices.ContainsFunc(f.uses, reaching(*v.Symbol)) {
			continue
		}
		if m.onlyRegistersDestructor(m.withImpliedUses(f, tailored, v), v, checked[0]) {
			return nil, nil
		}
		return &checked[0], nil
	}
	if len(guards) > 1 || m.hasInitialBytes(v) {
		return nil, nil
	}
	return &guards[0], nil
}

// onlyRegistersDestructor reports whether the code under a guard hands v to
// __cxa_thread_atexit, as its second argument, without having constructed it.
func (m *Module) onlyRegistersDestructor(f function, v *Variable, guard object.Symbol) bool {
	checks, settings := f.where(guard, access.Reads), f.where(guard, access.Writes)
	graph := m.scanner().Graph(f.Value, f.Value+f.Size, checks...)
	calls := f.where(*v.Symbol, access.PassesSecond)
	for _, call := range calls[:min(len(calls), maxWitnesses)] {
		before := graph.LeadUp(checks, call)
		guarded := slices.ContainsFunc(settings, func(pc uint64) bool { return before[pc] || graph.LeadUp(checks, pc)[call] })
		if guarded && !slices.ContainsFunc(f.uses, func(use access.Use) bool { return before[use.PC] && m.mayConstruct(use, v) }) {
			return true
		}
	}
	return false
}

// unitGuardOf returns the guard of the unit whose initialiser constructs v, if any does.
func (m *Module) unitGuardOf(v *Variable) (*object.Symbol, error) {
	guards := m.guardsCalled(unitGuard)
	if len(guards) == 0 || v.Path().InFunction() {
		return nil, nil
	}
	functions, err := m.codeAround(v, guards)
	if err != nil {
		return nil, err
	}
	tailored := m.tailoredTo(v, functions, guards)
	for _, f := range functions {
		setsGuard := slices.ContainsFunc(guards, func(guard object.Symbol) bool { return len(f.where(guard, access.Writes)) > 0 })
		if !isInitialiser(f.Name) && !setsGuard || isWrapper(f.Name) && hasSpareCopy(functions, f) {
			continue
		}
		if at, err := m.construction(m.withImpliedUses(f, tailored, v), v); err != nil {
			return nil, err
		} else if at != nil {
			return m.guardOver(*at, functions, guards)
		}
	}
	return nil, nil
}

// guardOver returns the guard that is checked by the same initialiser as holds a site.
func (m *Module) guardOver(at site, functions []function, guards []object.Symbol) (*object.Symbol, error) {
	if len(guards) == 1 {
		return &guards[0], nil
	}
	for _, f := range functions {
		for _, guard := range f.checked(guards) {
			for _, pc := range slices.Concat(f.where(guard, access.Writes), f.where(guard, access.Reads)) {
				if check, err := m.siteAt(f, pc); err != nil {
					return nil, err
				} else if check != nil && check.sharesSourceWith(at) {
					return &guard, nil
				}
			}
		}
	}
	return nil, nil
}

// hasInitialBytes reports whether the compiler worked out a value other than zero for v.
func (m *Module) hasInitialBytes(v *Variable) bool {
	block := m.File.TLS()
	if v.Storage != ThreadLocal || block == nil || v.Offset >= uint64(len(block.Image)) {
		return false
	}
	image := block.Image[v.Offset:]
	return slices.ContainsFunc(image[:min(v.Size, uint64(len(image)))], func(b byte) bool { return b != 0 })
}
