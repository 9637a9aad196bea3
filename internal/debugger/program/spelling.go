package program

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

const (
	maxListed      = 12
	maxSuggestions = 4
)

// Ambiguity returns the error for a name that matches several variables.
func Ambiguity(name string, variables []*Variable) error {
	var spellings []string
	for _, v := range variables[:min(len(variables), maxListed)] {
		spellings = append(spellings, Spelling(v, variables))
	}
	list := strings.Join(spellings, ", ")
	if more := len(variables) - len(spellings); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	if slices.ContainsFunc(variables, func(v *Variable) bool { return len(v.Names) > 1 }) {
		return fault.Ambiguous.Errorf("%s is ambiguous: the file does not tell which variable each symbol holds; use a symbol: %s", name, list)
	}
	return fault.Ambiguous.Errorf("%s is ambiguous; use one of %s", name, list)
}

// Spelling returns the shortest name for v that matches none of the others.
func Spelling(v *Variable, others []*Variable) string {
	return spellAmong(v, others, func(*Variable, string, string) []*Variable { return others })
}

// spellAmong is Spelling, given a way to narrow the others down to those that a place and a name may match.
func spellAmong(v *Variable, others []*Variable, conflicts func(v *Variable, place, spelled string) []*Variable) string {
	name := v.Names[0]
	prefixes := []string{""}
	for _, file := range name.Files {
		prefixes = append(prefixes, path.Base(file))
	}
	prefixes = append(prefixes, v.declarer().Label)
	prefixes = append(prefixes, name.Files...)
	for _, place := range prefixes {
		for _, spelled := range []string{name.Path.String(), name.Path.Full()} {
			if len(v.Names) == 1 && readsBack(name, spelled) && !slices.ContainsFunc(conflicts(v, place, spelled), func(other *Variable) bool {
				return !other.sameAs(v) && other.matches(place, spelled)
			}) {
				return qualify(place, cxxname.Quote(spelled))
			}
		}
	}
	if v.Symbol == nil {
		return qualify(prefixes[len(prefixes)-1], cxxname.Quote(name.Path.Full()))
	}
	return symbolSpelling(v, others)
}

// readsBack reports whether a spelling is read as the name that it was made from. Compilers spell the types that
// have no name in many ways.
func readsBack(name debuginfo.Name, spelled string) bool {
	queries, err := cxxname.Parse(cxxname.Quote(spelled))
	return err == nil && !strings.ContainsAny(spelled, `'\`) && name.Match(queries[0]) == cxxname.Exact
}

// symbolSpelling names v by its symbol.
func symbolSpelling(v *Variable, others []*Variable) string {
	symbol := v.Symbol.Name
	if !cxxname.IsMangled(symbol) && !strings.Contains(symbol, ".") || slices.ContainsFunc(others, func(other *Variable) bool {
		return !other.sameAs(v) && other.Symbol != nil && other.Symbol.Name == symbol && other.Module == v.Module
	}) {
		symbol += fmt.Sprintf("@%#x", v.Symbol.Value)
	}
	if slices.ContainsFunc(others, func(other *Variable) bool { return other.Module != v.Module }) {
		return qualify(v.Module.Label, "'"+symbol+"'")
	}
	return "'" + symbol + "'"
}

func qualify(place, name string) string {
	if place == "" {
		return name
	}
	return "'" + place + "'::" + name
}

func (v *Variable) matches(place, spelled string) bool {
	query := cxxname.Query{Path: cxxname.Split(spelled)}
	return slices.ContainsFunc(v.Names, func(name debuginfo.Name) bool {
		return name.Match(query) == cxxname.Exact && (place == "" || v.declarer().IsCalled(place) || name.DeclaredIn(place))
	})
}

// runtimeLibrary matches the libraries that every program has. If only their files are missing, an unknown name is
// most likely a typo.
var runtimeLibrary = regexp.MustCompile(`^(ld|linux-vdso|lib(c|m|dl|rt|pthread|gcc_s|unwind|stdc\+\+|c\+\+|c\+\+abi))[-.]`)

var libraryName = regexp.MustCompile(`\.so(\.[0-9]+)*$`)

// isAbsentLibrary reports whether a place is named like a library, and no namespace has loaded that.
func (p *Program) isAbsentLibrary(place string) bool {
	return libraryName.MatchString(place) && !slices.ContainsFunc(p.modules, func(m *Module) bool { return m.hasFileName(place) })
}

func (p *Program) notFound(name string, query cxxname.Query, searchErr error) error {
	message := fmt.Sprintf("no variable named %s", name)
	modules, files := p.places(query)
	if i := slices.IndexFunc(files, p.isAbsentLibrary); i >= 0 { // a suggestion would be another library's variable
		return fault.NoSymbol.Errorf("%s: %s is not loaded", message, files[i])
	}
	if near := p.suggestions(query); len(near) > 0 {
		message += "; did you mean " + strings.Join(near, " or ") + "?"
	}
	if searchErr != nil {
		return fmt.Errorf("%s (%w)", message, searchErr)
	}
	var absent []string
	for _, m := range modules {
		_, err := m.Open()
		if errors.Is(err, fault.NotReady) {
			return fault.NotReady.Errorf("%s (%v)", message, err)
		}
		if !errors.Is(err, fault.MissingFile) {
			continue
		}
		if len(query.Places) > 0 && len(modules) == 1 || !runtimeLibrary.MatchString(path.Base(m.Path)) {
			return fault.MissingFile.Errorf("%s (%s was not searched: %w)", message, m.Label, err)
		}
		absent = append(absent, m.Label)
	}
	if len(absent) > 0 {
		message += fmt.Sprintf(" (not searched, for lack of their files: %s)", strings.Join(absent, ", "))
	}
	if file, err := modules[0].Open(); err == nil && file.DebugPath() == "" {
		message += fmt.Sprintf(" (%s has no debug information; --debug-dir adds a place to look for it)", modules[0].Label)
	}
	return fault.NoSymbol.Errorf("%s", message)
}

// suggestions returns the known names that are most like an unknown one.
func (p *Program) suggestions(query cxxname.Query) []string {
	wanted := query.Path.Last()
	// A typo leaves one half of the name intact.
	near := slices.Concat(p.KnownNames(wanted[:(len(wanted)+1)/2]), p.KnownNames(wanted[len(wanted)/2:]))
	inScope := func(name cxxname.Path) bool {
		return len(name) > 1 && name[:len(name)-1].SameNames(query.Path[:len(query.Path)-1])
	}
	near = slices.DeleteFunc(near, func(name cxxname.Path) bool {
		tooShortToCompare := len(wanted) <= 3 && len(name.Last()) <= 3 && min(len(wanted), len(name.Last())) < 3
		return (!tooShortToCompare || !inScope(name)) && !value.Similar(name.Last(), wanted)
	})
	distance := func(name cxxname.Path) int {
		if inScope(name) {
			return -1
		}
		longer := len(name.String()) - len(query.Path.String())
		return max(longer, -longer)
	}
	slices.SortFunc(near, func(a, b cxxname.Path) int {
		return cmp.Or(distance(a)-distance(b), strings.Compare(a.Full(), b.Full()))
	})
	var spellings []string
	for _, name := range near {
		spelled := name.String()
		if query.Path.SameNames(name) {
			spelled = name.Full()
		}
		spelled = cxxname.Quote(spelled)
		if len(spellings) < maxSuggestions && !slices.Contains(spellings, spelled) {
			spellings = append(spellings, spelled)
		}
	}
	return spellings
}

// KnownNames returns names for completion and suggestions, from symbols alone: those of all
// thread-locals, and of some of the executable's other variables that contain text.
func (p *Program) KnownNames(text string) []cxxname.Path {
	var names []cxxname.Path
	_ = EachInfo(p.modules, func(m *Module, info *debuginfo.Module) error { // hints need not be complete
		names = append(names, info.Symbols.ThreadLocalNames()...)
		if m == p.modules[0] {
			names = append(names, info.Symbols.StaticNames(text)...)
		}
		return nil
	})
	return names
}
