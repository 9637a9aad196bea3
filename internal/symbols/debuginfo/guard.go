package debuginfo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Guards finds the flags that record whether a thread has initialized a C++ thread-local.
type Guards struct {
	file      object.File
	dwarf     *dwarfReader
	functions *Functions
	code      *TLSCode

	byName map[string][]object.Symbol
	users  map[*die.Unit][]tlsFunction // under nil, those of the whole module
	cache  guardCache
}

// unitGuard is the flag that covers all of a unit's thread-locals that have none of their own.
const unitGuard = "__tls_guard"

// Of returns v's guard: the thread-local whose first byte becomes 1 when a thread runs v's dynamic initializer. It
// returns nil if v needs only its initial image. DWARF does not tell these cases apart, and a variable that only
// has a destructor is guarded too, so the machine code decides.
func (g *Guards) Of(v *Variable) (*Variable, error) {
	if v.Symbol == nil || !v.PerThread() || v.IsReshaped() || v.Entry != nil && (v.Entry.Unit.Language.IsC() || v.Entry.Unit.Language.IsRust()) {
		return nil, nil
	}
	if v.Entry != nil {
		defer v.Entry.Unit.Release() // a listing would keep every variable's unit resident
	}
	symbol, err := g.cachedGuardOf(v)
	if symbol == nil {
		return nil, err
	}
	guard := symbolVariable(g.file, &namedSymbol{Symbol: *symbol})
	guard.Names = []Name{{Path: cxxname.Path{{Name: symbol.Name}}}}
	return guard, nil
}

func (g *Guards) guardOf(v *Variable) (*object.Symbol, error) {
	if guards := g.ownGuards(v); len(guards) > 0 {
		return g.ownGuardOf(v, guards)
	}
	return g.unitGuardOf(v)
}

// named returns the guards with a name, ignoring the suffixes of link-time optimization.
func (g *Guards) named(name string) []object.Symbol {
	if g.byName == nil {
		g.byName = map[string][]object.Symbol{}
		for _, symbol := range g.file.Symbols().ThreadLocals() {
			if strings.HasPrefix(symbol.Name, "_ZGV") || strings.HasPrefix(symbol.Name, unitGuard) {
				stem, _ := cxxname.Stem(symbol.Name)
				stem = cxxname.WithoutActor(stem)
				g.byName[stem] = append(g.byName[stem], symbol)
			}
		}
	}
	return slices.Clone(g.byName[name])
}

// ownGuards returns the guards that are named after v. Function statics, inline variables
// and members of templates have one.
func (g *Guards) ownGuards(v *Variable) []object.Symbol {
	stem, _ := cxxname.Stem(v.Symbol.Name)
	name := fmt.Sprintf("_ZGV%d%s", len(stem), stem)
	if encoding, mangled := strings.CutPrefix(cxxname.WithoutActor(stem), "_Z"); mangled {
		name = "_ZGV" + encoding
	}
	return slices.DeleteFunc(g.named(name), func(guard object.Symbol) bool {
		return guard.Group != v.Symbol.Group && guard.Group != 0 && v.Symbol.Group != 0
	})
}

func (g *Guards) ownGuardOf(v *Variable, guards []object.Symbol) (*object.Symbol, error) {
	if len(guards) == 1 && isScalar(v) {
		return &guards[0], nil // it has no destructor
	}
	functions, err := g.candidateInitializers(v, guards)
	if err != nil {
		return nil, err
	}
	specialized := g.specializedFor(v, functions, guards)
	for _, f := range functions {
		// After link-time optimization, statics with the same name each have a guard.
		checked := f.checked(guards)
		if len(checked) != 1 || !slices.ContainsFunc(f.uses, reaching(*v.Symbol)) {
			continue
		}
		if g.onlyRegistersDestructor(g.withImpliedUses(f, specialized, v), v, checked[0]) {
			return nil, nil
		}
		return &checked[0], nil
	}
	if len(guards) > 1 || g.hasInitialBytes(v) {
		return nil, nil
	}
	return &guards[0], nil
}

// onlyRegistersDestructor reports whether the code under a guard passes v to __cxa_thread_atexit, as its second
// argument, without having constructed it.
func (g *Guards) onlyRegistersDestructor(f tlsFunction, v *Variable, guard object.Symbol) bool {
	checks, settings := f.where(guard, access.Reads), f.where(guard, access.Writes)
	graph := g.code.scanner().Graph(f.Value, f.Value+f.Size, checks...)
	calls := f.where(*v.Symbol, access.PassesSecond)
	for _, call := range calls[:min(len(calls), maxTracedAccesses)] {
		before := graph.LeadUp(checks, call)
		guarded := slices.ContainsFunc(settings, func(pc uint64) bool { return before[pc] || graph.LeadUp(checks, pc)[call] })
		if guarded && !slices.ContainsFunc(f.uses, func(use access.Use) bool { return before[use.PC] && g.mayConstruct(use, v) }) {
			return true
		}
	}
	return false
}

// unitGuardOf returns the guard of the unit whose initializer constructs v, if any does.
func (g *Guards) unitGuardOf(v *Variable) (*object.Symbol, error) {
	guards := g.named(unitGuard)
	if len(guards) == 0 || v.Path().InFunction() {
		return nil, nil
	}
	functions, err := g.candidateInitializers(v, guards)
	if err != nil {
		return nil, err
	}
	specialized := g.specializedFor(v, functions, guards)
	for _, f := range functions {
		setsGuard := slices.ContainsFunc(guards, func(guard object.Symbol) bool { return len(f.where(guard, access.Writes)) > 0 })
		if !isInitializer(f.Name) && !setsGuard || isWrapper(f.Name) && hasOutOfLineCopy(functions, f) {
			continue
		}
		if at, err := g.construction(g.withImpliedUses(f, specialized, v), v); err != nil {
			return nil, err
		} else if at != nil {
			return g.guardOver(*at, functions, guards)
		}
	}
	return nil, nil
}

// guardOver returns the guard that is checked by the initializer that contains a site.
func (g *Guards) guardOver(at initSite, functions []tlsFunction, guards []object.Symbol) (*object.Symbol, error) {
	if len(guards) == 1 {
		return &guards[0], nil
	}
	for _, f := range functions {
		for _, guard := range f.checked(guards) {
			for _, pc := range slices.Concat(f.where(guard, access.Writes), f.where(guard, access.Reads)) {
				if check, err := g.siteAt(f, pc); err != nil {
					return nil, err
				} else if check != nil && check.sharesSourceWith(at) {
					return &guard, nil
				}
			}
		}
	}
	return nil, nil
}

// hasInitialBytes reports whether v's initial image has a byte other than zero.
func (g *Guards) hasInitialBytes(v *Variable) bool {
	block := g.file.TLS()
	if v.Storage != ThreadLocal || block == nil || v.Offset >= uint64(len(block.Image)) {
		return false
	}
	image := block.Image[v.Offset:]
	return slices.ContainsFunc(image[:min(v.Size, uint64(len(image)))], func(b byte) bool { return b != 0 })
}
