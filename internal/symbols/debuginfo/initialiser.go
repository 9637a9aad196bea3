package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// smallCode is how much code is worth scanning whole, when nothing tells which part is a unit's.
const smallCode = 4 << 20

// initialiserNames start the names of the functions that construct a unit's thread-locals.
// The last two are a variable's alias for the first, and the wrapper that calls that alias.
var initialiserNames = []string{"__tls_init", "__cxx_global_var_init", "_ZTH", "_ZTW"}

func isInitialiser(name string) bool {
	return slices.ContainsFunc(initialiserNames, func(start string) bool { return strings.HasPrefix(name, start) })
}

func isWrapper(name string) bool { return strings.HasPrefix(name, "_ZTW") }

// hasSpareCopy reports whether what was inlined into a wrapper also exists as a function,
// which unlike the wrapper has DWARF.
func hasSpareCopy(functions []function, wrapper function) bool {
	return slices.ContainsFunc(functions, func(f function) bool {
		return isInitialiser(f.Name) && !isWrapper(f.Name) && slices.ContainsFunc(f.uses, func(use access.Use) bool {
			return use.Effect == access.Reads && use.Offset == wrapper.uses[0].Offset
		})
	})
}

// A function is one that uses thread-locals.
type function struct {
	object.Symbol
	uses []access.Use
}

func reaching(symbol object.Symbol) func(access.Use) bool {
	return func(use access.Use) bool { return use.Reaches(symbol) }
}

// where returns the instructions that have an effect on a variable.
func (f function) where(symbol object.Symbol, effect access.Effect) (pcs []uint64) {
	for _, use := range f.uses {
		if use.Effect == effect && use.Reaches(symbol) {
			pcs = append(pcs, use.PC)
		}
	}
	return pcs
}

// bytesWrittenAt tells a store that the compiler merged with another.
func (f function) bytesWrittenAt(pc uint64) (size uint64) {
	seen := map[uint64]bool{}
	for _, use := range f.uses {
		if use.PC == pc && use.Effect == access.Writes && !seen[use.Offset] {
			size, seen[use.Offset] = size+use.Size, true
		}
	}
	return size
}

// checked returns the guards that the function reads or sets.
func (f function) checked(guards []object.Symbol) []object.Symbol {
	return slices.DeleteFunc(slices.Clone(guards), func(guard object.Symbol) bool {
		return !slices.ContainsFunc(f.uses, func(use access.Use) bool { return use.Effect <= access.Writes && use.Reaches(guard) })
	})
}

// codeAround returns the functions among which v's initialiser must be. They are those of its
// unit, unless link-time optimisation has moved the code that sets the guards.
func (m *Module) codeAround(v *Variable, guards []object.Symbol) ([]function, error) {
	var own []function
	if m.scanner() == nil {
		return nil, nil
	}
	if v.Entry != nil {
		unit := v.Entry.Unit
		ranges, err := unit.Ranges()
		if err != nil {
			return nil, err
		}
		if _, known := m.users[unit]; !known {
			m.users[unit] = m.usersIn(ranges)
		}
		own = m.users[unit]
		hasGuard := slices.ContainsFunc(own, func(f function) bool { return len(f.checked(guards)) > 0 })
		if hasGuard && unit.Name != "<artificial>" && (!v.Symbol.Local || isGrouped(*v.Symbol)) {
			return own, nil
		}
	}
	if _, known := m.users[nil]; !known {
		m.users[nil] = m.usersIn(m.likelyInitialisers())
	}
	return slices.Concat(own, m.users[nil]), nil
}

func (m *Module) usersIn(ranges [][2]uint64) (functions []function) {
	if file, ok := m.File.(interface{ Release() }); ok {
		defer file.Release() // the code is read just once
	}
	slices.SortFunc(ranges, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	symbols := m.File.Symbols()
	for _, r := range slices.Compact(ranges) {
		for _, use := range m.scanner().Uses(r[0], r[1]) {
			if last := len(functions) - 1; last >= 0 && use.PC-functions[last].Value < functions[last].Size {
				functions[last].uses = append(functions[last].uses, use)
			} else if symbol, ok := symbols.At(use.PC); ok {
				functions = append(functions, function{symbol, []access.Use{use}})
			}
		}
	}
	return functions
}

func (m *Module) likelyInitialisers() (ranges [][2]uint64) {
	if m.scanner().CodeSize() <= smallCode {
		return [][2]uint64{{0, ^uint64(0)}}
	}
	for _, name := range initialiserNames {
		for _, symbol := range m.File.Symbols().Mentioning(name) {
			if symbol.Kind == object.Function {
				ranges = append(ranges, [2]uint64{symbol.Value, symbol.Value + symbol.Size})
			}
		}
	}
	return ranges
}

// A site is an instruction of an initialiser, or of one of its inlined copies.
type site struct {
	function object.Symbol
	unit     *die.Unit // of the initialiser's source, if DWARF tells
	nested   bool      // it is part of a constructor, or another function without a result, that was inlined there
}

// siteAt returns nil for an instruction that is part of no initialiser.
func (m *Module) siteAt(f function, pc uint64) (*site, error) {
	var scopes []*die.Entry
	if !isWrapper(f.Name) { // it may have no unit, and the search for one would read them all
		var err error
		if scopes, err = m.ScopesAt(pc); err != nil {
			return nil, err
		}
	}
	at := &site{function: f.Symbol}
	for _, scope := range slices.Backward(scopes) {
		if !isFunction(scope) {
			continue
		}
		declaration, err := scope.Declaration()
		if err != nil {
			return nil, err
		}
		if isInitialiser(cmp.Or(declaration.String(dwarf.AttrName), declaration.LinkageName())) {
			if at.unit = declaration.Unit; at.unit.IsPartial() { // dwz merges the entries of all units
				at.unit = scope.Unit
			}
			return at, nil
		}
		at.nested = !declaration.Has(dwarf.AttrType)
	}
	if !isInitialiser(f.Name) {
		return nil, nil
	}
	return at, nil
}

func (s site) sharesSourceWith(other site) bool {
	if s.unit != nil && other.unit != nil {
		return s.unit == other.unit
	}
	return s.function == other.function || s.function.Group == other.function.Group && isGrouped(s.function)
}

// construction returns a place where an initialiser in f constructs v, or nil.
func (m *Module) construction(f function, v *Variable) (*site, error) {
	for _, use := range f.uses {
		reads := isScalar(v) && use.Effect == access.Reads && use.Reaches(*v.Symbol)
		if !reads && !m.mayConstruct(use, v) {
			continue
		}
		at, err := m.siteAt(f, use.PC)
		switch {
		case err != nil:
			return nil, err
		case at == nil:
		case reads: // a counter, say, that starts from its initial image
			return nil, nil
		case at.nested && isScalar(v) && f.bytesWrittenAt(use.PC) <= v.Size: // some constructor's side effect
		default:
			return at, nil
		}
	}
	return nil, nil
}

// tailoredTo returns the functions that may be a constructor into which the optimiser has built
// v's address, since it has no other caller. The first thing that they do to v is to write it.
func (m *Module) tailoredTo(v *Variable, functions []function, guards []object.Symbol) map[uint64]bool {
	tailored := map[uint64]bool{}
	for _, f := range functions {
		first := slices.IndexFunc(f.uses, reaching(*v.Symbol))
		if first >= 0 && !isScalar(v) && m.mayConstruct(f.uses[first], v) && !isInitialiser(f.Name) && len(f.checked(guards)) == 0 {
			tailored[f.Value] = true
		}
	}
	return tailored
}

// withImpliedUses returns f as if it still passed v to the functions that are tailored to it.
func (m *Module) withImpliedUses(f function, tailored map[uint64]bool, v *Variable) function {
	if len(tailored) == 0 {
		return f
	}
	use := access.Use{Access: access.Access{Offset: v.Offset}, Effect: access.PassesFirst}
	if v.Storage == Emulated {
		use.Model = access.Emulated
	}
	f.uses = slices.Clone(f.uses)
	calls := m.scanner().Graph(f.Value, f.Value+f.Size).Calls
	for _, use.PC = range slices.Sorted(maps.Keys(calls)) {
		if tailored[calls[use.PC]] {
			f.uses = append(f.uses, use)
		}
	}
	return f
}

var constructorSymbol = regexp.MustCompile(`C[1-5][EIB]`)

// mayConstruct reports whether a use writes v, or has a function do so.
func (m *Module) mayConstruct(use access.Use, v *Variable) bool {
	switch {
	case use.Effect == access.Writes:
		return use.Reaches(*v.Symbol) || v.Storage == ThreadLocal && use.Overlaps(v.Offset, v.Size)
	case use.Effect != access.PassesFirst || isScalar(v) || !use.Reaches(*v.Symbol):
		return false
	case !use.Lingering:
		return true
	}
	callee, known := m.File.Symbols().At(use.Callee)
	return !known || cxxname.IsMangled(callee.Name) && constructorSymbol.MatchString(callee.Name)
}

// isScalar reports whether v is known to have neither a constructor nor a destructor.
func isScalar(v *Variable) bool {
	return v.Type != nil && !slices.Contains([]ctype.Kind{ctype.Struct, ctype.Union, ctype.Array}, v.Type.Underlying().Kind)
}
