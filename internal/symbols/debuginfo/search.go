package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// maxSmallDWARF is the most entries that are read through just to spell or complete a name.
const maxSmallDWARF = 32 << 20

// Search finds names by pattern. It loads no types.
type Search struct {
	file    object.File
	dwarf   *dwarfReader
	symbols *SymbolTable

	inline       inlineNamespaces            // nil until they have been looked for
	inlineAround map[string]inlineNamespaces // by scope, in a large module
	types        typeTree                    // nil until they have been listed
}

// FoundSymbol is a variable or function with its source name.
type FoundSymbol struct {
	object.Symbol
	Path cxxname.Path
}

// Symbols returns the functions, or else the variables, whose qualified names match.
func (s *Search) Symbols(pattern *cxxname.Pattern, functions bool) ([]FoundSymbol, error) {
	if _, native := s.file.(*elffile.File); !native {
		return nil, fault.Unsupported.Errorf("a linked wasm module has no symbols; `tls` lists its thread-locals")
	}
	var found []FoundSymbol
	seen := map[object.Symbol]bool{}
	for _, clue := range pattern.Clues {
		for _, symbol := range s.symbols.mentioning(clue, functions) {
			if err := s.dwarf.monitor.Context().Err(); err != nil {
				return nil, err
			}
			if (symbol.Kind == object.Function) != functions || seen[symbol] {
				continue
			}
			linked := sourcePath(symbol)
			if len(linked) == 0 {
				continue
			}
			path, err := s.withoutInline(linked)
			if err != nil {
				return nil, err
			}
			if pattern.MatchString(path.String()) || len(path) < len(linked) && pattern.MatchString(linked.String()) {
				if !hasSourceFile(symbol) {
					symbol.File = ""
				}
				found, seen[symbol] = append(found, FoundSymbol{symbol, path}), true
			}
		}
	}
	return found, nil
}

// sourcePath returns nil for a symbol that the compiler made up.
func sourcePath(symbol object.Symbol) cxxname.Path {
	name := symbol.Name
	if strings.HasPrefix(name, unitGuard) || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_GLOBAL__") || isFragment(name) {
		return nil
	}
	if symbol.Kind == object.Function && !cxxname.IsMangled(name) {
		name, _, _ = strings.Cut(name, ".") // as in work.constprop.0
	}
	return cxxname.ParseSymbol(name).Path
}

// isSmall reports whether the module has DWARF at hand, and little enough to read through at once.
func (s *Search) isSmall() bool {
	if s.file.DebugPath() == "" {
		return false
	}
	sections, err := s.file.DWARF()
	if err != nil {
		return false
	}
	entries := sections.Section(".debug_info")
	return entries != nil && entries.Size() <= maxSmallDWARF
}

// withoutInline keeps the inline namespaces of a large module, since only DWARF tells them from others.
func (s *Search) withoutInline(path cxxname.Path) (cxxname.Path, error) {
	if len(path) < 2 {
		return path, nil
	}
	if s.inline == nil {
		inline := inlineNamespaces{}
		if s.isSmall() {
			if _, err := s.eachUnit(inline.addFrom); fault.CodeOf(err) == fault.Interrupted {
				return nil, err
			}
		}
		s.inline = inline
	}
	return s.inline.strip(path), nil
}

// SourcePath drops the inline namespaces from a symbol's name, as far as it can tell them. In a large module it
// reads the unit of one function of the same scope.
func (s *Search) SourcePath(path cxxname.Path) cxxname.Path {
	if len(path) < 2 || s.file.DebugPath() == "" {
		return path
	}
	if s.isSmall() {
		if source, err := s.withoutInline(path); err == nil {
			return source
		}
		return path
	}
	scope := path[:len(path)-1]
	key := scope.String()
	if s.inlineAround[key] == nil {
		s.inlineAround[key] = s.inlineInUnitOf(scope)
	}
	return s.inlineAround[key].strip(path)
}

func (s *Search) inlineInUnitOf(scope cxxname.Path) inlineNamespaces {
	inline := inlineNamespaces{}
	for _, symbol := range s.symbols.mentioning(strconv.Itoa(len(scope.Last()))+scope.Last(), true) {
		if symbol.Kind != object.Function {
			continue
		}
		if other := sourcePath(symbol); len(other) > len(scope) && scope.SameNames(other[:len(scope)]) {
			unit, err := s.dwarf.unitAt(symbol.Value)
			if unit != nil {
				err = inline.addFrom(unit)
			}
			if err != nil {
				return nil // so the next search tries again
			}
			break
		}
	}
	return inline
}

// eachUnit visits the units that can be read, and returns the first failure among the others as skipped.
func (s *Search) eachUnit(visit func(*die.Unit) error) (skipped, err error) {
	if ok, err := s.dwarf.open(); !ok {
		return nil, err
	}
	monitor, data := s.dwarf.monitor, s.dwarf.data
	defer monitor.EndProgress()
	var done uint64
	for unit, err := range data.Units() {
		if err == nil {
			err, done = visit(unit), max(done, unit.Position())
			unit.Release()
		}
		stop := monitor.Context().Err()
		if data.Size() > maxSmallDWARF { // a bar would garble the line that Tab completes
			stop = monitor.Progress("reading names", done, data.Size())
		}
		if stop != nil {
			return nil, stop
		}
		if skipped == nil {
			skipped = err
		}
	}
	return skipped, nil
}

// inlineNamespaces holds their qualified names, each without the inline ones around it.
type inlineNamespaces map[string]bool

func (set inlineNamespaces) addFrom(unit *die.Unit) error {
	if unit.Language.IsC() || unit.Language.IsRust() || unit.Language.IsFortran() {
		return nil
	}
	choose := func(abbrev *die.Abbrev) die.Action {
		switch {
		case abbrev.Tag == dwarf.TagNamespace:
			return die.Visit | die.Descend
		case isUnitTag(abbrev.Tag):
			return die.Descend
		default:
			return 0
		}
	}
	prefixes := []string{""} // by depth
	return unit.Scan(choose, func(entry *die.Entry, ancestors []die.Ancestor) error {
		prefixes = prefixes[:max(min(len(ancestors), len(prefixes)), 1)]
		prefix, name := prefixes[len(prefixes)-1], entry.String(dwarf.AttrName)
		hidden, err := dietype.IsTransparent(entry)
		if hidden {
			set[prefix+name] = true
		} else {
			prefix += name + "::"
		}
		prefixes = append(prefixes, prefix)
		return err
	})
}

func isUnitTag(tag dwarf.Tag) bool {
	return tag == dwarf.TagCompileUnit || tag == dwarf.TagPartialUnit || tag == dwarf.TagTypeUnit
}

func (set inlineNamespaces) strip(path cxxname.Path) cxxname.Path {
	prefix := ""
	for i := 0; i < len(path)-1 && len(set) > 0; {
		if set[prefix+path[i].Name] {
			path = slices.Concat(path[:i], path[i+1:])
		} else {
			prefix += path[i].Name + "::"
			i++
		}
	}
	return path
}
