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

// smallCode is the most code that is scanned whole when the unit's own address ranges do not help.
const smallCode = 4 << 20

// initializerPrefixes start the names of the functions that construct a unit's thread-locals. The last two are a
// variable's alias for __tls_init, and the wrapper that calls that alias.
var initializerPrefixes = []string{"__tls_init", "__cxx_global_var_init", "_ZTH", "_ZTW"}

func isInitializer(name string) bool {
	return slices.ContainsFunc(initializerPrefixes, func(start string) bool { return strings.HasPrefix(name, start) })
}

func isWrapper(name string) bool { return strings.HasPrefix(name, "_ZTW") }

// hasOutOfLineCopy reports whether the initializer that was inlined into a wrapper also exists as a function.
// Unlike the wrapper, that one has DWARF.
func hasOutOfLineCopy(functions []tlsFunction, wrapper tlsFunction) bool {
	return slices.ContainsFunc(functions, func(f tlsFunction) bool {
		return isInitializer(f.Name) && !isWrapper(f.Name) && slices.ContainsFunc(f.uses, func(use access.Use) bool {
			return use.Effect == access.Reads && use.Offset == wrapper.uses[0].Offset
		})
	})
}

// A tlsFunction is a function with its uses of thread-locals.
type tlsFunction struct {
	object.Symbol
	uses []access.Use
}

func reaching(symbol object.Symbol) func(access.Use) bool {
	return func(use access.Use) bool { return use.Reaches(symbol) }
}

// where returns the instructions that have an effect on a variable.
func (f tlsFunction) where(symbol object.Symbol, effect access.Effect) (pcs []uint64) {
	for _, use := range f.uses {
		if use.Effect == effect && use.Reaches(symbol) {
			pcs = append(pcs, use.PC)
		}
	}
	return pcs
}

// bytesWrittenAt returns the size of the store at pc, which shows whether the compiler merged several.
func (f tlsFunction) bytesWrittenAt(pc uint64) (size uint64) {
	seen := map[uint64]bool{}
	for _, use := range f.uses {
		if use.PC == pc && use.Effect == access.Writes && !seen[use.Offset] {
			size, seen[use.Offset] = size+use.Size, true
		}
	}
	return size
}

// checked returns the guards that the function reads or sets.
func (f tlsFunction) checked(guards []object.Symbol) []object.Symbol {
	return slices.DeleteFunc(slices.Clone(guards), func(guard object.Symbol) bool {
		return !slices.ContainsFunc(f.uses, func(use access.Use) bool { return use.Effect <= access.Writes && use.Reaches(guard) })
	})
}

// candidateInitializers returns functions that include v's initializer. They are those of its unit, unless
// link-time optimization has moved the code that sets the guards.
func (g *Guards) candidateInitializers(v *Variable, guards []object.Symbol) ([]tlsFunction, error) {
	if g.code.scanner() == nil {
		return nil, nil
	}
	var own []tlsFunction
	if v.Entry != nil {
		unit := v.Entry.Unit
		ranges, err := unit.Ranges()
		if err != nil {
			return nil, err
		}
		if _, known := g.users[unit]; !known {
			g.users[unit] = g.usersIn(ranges)
		}
		own = g.users[unit]
		hasGuard := slices.ContainsFunc(own, func(f tlsFunction) bool { return len(f.checked(guards)) > 0 })
		if hasGuard && unit.Name != "<artificial>" && (!v.Symbol.Local || hasSourceFile(*v.Symbol)) {
			return own, nil
		}
	}
	if _, known := g.users[nil]; !known {
		g.users[nil] = g.usersIn(g.likelyInitializers())
	}
	return slices.Concat(own, g.users[nil]), nil
}

func (g *Guards) usersIn(ranges [][2]uint64) (functions []tlsFunction) {
	if file, ok := g.file.(interface{ Release() }); ok {
		defer file.Release() // the code is read just once
	}
	slices.SortFunc(ranges, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	symbols := g.file.Symbols()
	for _, r := range slices.Compact(ranges) {
		for _, use := range g.code.scanner().Uses(r[0], r[1]) {
			if last := len(functions) - 1; last >= 0 && use.PC-functions[last].Value < functions[last].Size {
				functions[last].uses = append(functions[last].uses, use)
			} else if symbol, ok := symbols.At(use.PC); ok {
				functions = append(functions, tlsFunction{symbol, []access.Use{use}})
			}
		}
	}
	return functions
}

func (g *Guards) likelyInitializers() (ranges [][2]uint64) {
	if g.code.scanner().CodeSize() <= smallCode {
		return [][2]uint64{{0, ^uint64(0)}}
	}
	for _, name := range initializerPrefixes {
		for _, symbol := range g.file.Symbols().Mentioning(name) {
			if symbol.Kind == object.Function {
				ranges = append(ranges, [2]uint64{symbol.Value, symbol.Value + symbol.Size})
			}
		}
	}
	return ranges
}

// An initSite is an instruction of an initializer, or of one of its inlined copies.
type initSite struct {
	function object.Symbol
	unit     *die.Unit // of the initializer's source, if DWARF tells
	nested   bool      // it is part of a constructor, or another function without a result, that was inlined there
}

// siteAt returns nil for an instruction that is not part of an initializer.
func (g *Guards) siteAt(f tlsFunction, pc uint64) (*initSite, error) {
	var scopes []*die.Entry
	if !isWrapper(f.Name) { // it may have no unit, and the search for one would read them all
		var err error
		scopes, err = g.functions.ScopesAt(pc)
		if err != nil {
			return nil, err
		}
	}
	at := &initSite{function: f.Symbol}
	for _, scope := range slices.Backward(scopes) {
		if !isFunction(scope) {
			continue
		}
		declaration, err := scope.Declaration()
		if err != nil {
			return nil, err
		}
		if isInitializer(cmp.Or(declaration.String(dwarf.AttrName), declaration.LinkageName())) {
			at.unit = declaration.Unit
			if at.unit.IsPartial() { // dwz merges the entries of all units
				at.unit = scope.Unit
			}
			return at, nil
		}
		at.nested = !declaration.Has(dwarf.AttrType)
	}
	if !isInitializer(f.Name) {
		return nil, nil
	}
	return at, nil
}

func (s initSite) sharesSourceWith(other initSite) bool {
	if s.unit != nil && other.unit != nil {
		return s.unit == other.unit
	}
	return s.function == other.function || s.function.Group == other.function.Group && hasSourceFile(s.function)
}

// construction returns a place where an initializer in f constructs v, or nil.
func (g *Guards) construction(f tlsFunction, v *Variable) (*initSite, error) {
	for _, use := range f.uses {
		reads := isScalar(v) && use.Effect == access.Reads && use.Reaches(*v.Symbol)
		if !reads && !g.mayConstruct(use, v) {
			continue
		}
		at, err := g.siteAt(f, use.PC)
		switch {
		case err != nil:
			return nil, err
		case at == nil:
		case reads: // such as a counter, which starts from its initial image
			return nil, nil
		case at.nested && isScalar(v) && f.bytesWrittenAt(use.PC) <= v.Size: // a side effect of another variable's constructor
		default:
			return at, nil
		}
	}
	return nil, nil
}

// specializedFor returns the functions that may be constructors specialized for v: with only one caller, the
// optimizer builds v's address in. Their first use of v is a write.
func (g *Guards) specializedFor(v *Variable, functions []tlsFunction, guards []object.Symbol) map[uint64]bool {
	specialized := map[uint64]bool{}
	for _, f := range functions {
		first := slices.IndexFunc(f.uses, reaching(*v.Symbol))
		if first >= 0 && !isScalar(v) && g.mayConstruct(f.uses[first], v) && !isInitializer(f.Name) && len(f.checked(guards)) == 0 {
			specialized[f.Value] = true
		}
	}
	return specialized
}

// withImpliedUses returns f as if it still passed v to the constructors that are specialized for it.
func (g *Guards) withImpliedUses(f tlsFunction, specialized map[uint64]bool, v *Variable) tlsFunction {
	if len(specialized) == 0 {
		return f
	}
	use := access.Use{Access: access.Access{Offset: v.Offset}, Effect: access.PassesFirst}
	if v.Storage == Emulated {
		use.Model = access.Emulated
	}
	f.uses = slices.Clone(f.uses)
	calls := g.code.scanner().Graph(f.Value, f.Value+f.Size).Calls
	for _, use.PC = range slices.Sorted(maps.Keys(calls)) {
		if specialized[calls[use.PC]] {
			f.uses = append(f.uses, use)
		}
	}
	return f
}

var constructorSymbol = regexp.MustCompile(`C[1-5][EIB]`)

// mayConstruct reports whether a use writes v, or has a function do so.
func (g *Guards) mayConstruct(use access.Use, v *Variable) bool {
	switch {
	case use.Effect == access.Writes:
		return use.Reaches(*v.Symbol) || v.Storage == ThreadLocal && use.Overlaps(v.Offset, v.Size)
	case use.Effect != access.PassesFirst || isScalar(v) || !use.Reaches(*v.Symbol):
		return false
	case !use.Lingering:
		return true
	}
	callee, known := g.file.Symbols().At(use.Callee)
	return !known || cxxname.IsMangled(callee.Name) && constructorSymbol.MatchString(callee.Name)
}

// isScalar reports whether v is known to have neither a constructor nor a destructor.
func isScalar(v *Variable) bool {
	return v.Type != nil && !slices.Contains([]ctype.Kind{ctype.Struct, ctype.Union, ctype.Array}, v.Type.Underlying().Kind)
}
