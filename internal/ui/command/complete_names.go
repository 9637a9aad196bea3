package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// maxScopeChecks bounds the units that one Tab reads, to learn which namespaces of a large module are inline.
const maxScopeChecks = 3

// A nameSource gives a module's names that may complete a text. Hints need not be complete, so it has no errors.
type nameSource func(m *program.Module, search *debuginfo.Search, typed string) []cxxname.Path

// CompleteFunction completes a function's name.
func CompleteFunction(in *Interpreter, typed string) []string {
	return in.completeFrom(typed, []nameSource{functionNames})
}

// completeFrom completes from the first group of sources that has anything. A whole name comes before one of the
// first group whose outer scopes are left out, and the program's names before the runtime's.
func (in *Interpreter) completeFrom(typed string, groups ...[]nameSource) []string {
	if typed == "" || '0' <= typed[0] && typed[0] <= '9' {
		return nil
	}
	for _, runtime := range []bool{false, true} {
		var inner []string
		for group, sources := range groups {
			var whole []string
			for _, path := range in.namesFrom(sources, runtime, typed) {
				whole = append(whole, path.String())
				for i := 1; i < len(path) && group == 0; i++ {
					inner = append(inner, path[i:].String())
				}
			}
			if found := typeable(typed, whole); len(found) > 0 {
				return found
			}
		}
		if found := typeable(typed, inner); len(found) > 0 {
			return found
		}
	}
	return nil
}

func typeable(typed string, names []string) []string {
	return slices.DeleteFunc(StartingWith(typed, names), func(name string) bool { return cxxname.Quote(name) != name })
}

func (in *Interpreter) namesFrom(sources []nameSource, runtime bool, typed string) (paths []cxxname.Path) {
	for _, m := range in.Session.Modules() {
		if info, err := m.Info(); err == nil && m.IsRuntime() == runtime {
			for _, source := range sources {
				paths = append(paths, source(m, info.Search, typed)...)
			}
		}
	}
	return paths
}

// startPattern matches the names in which some scope starts with typed. Other scopes may lie between the typed ones.
func startPattern(typed string) *cxxname.Pattern {
	text := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(typed, "")), "::", `::(?:\w+::)*`)
	pattern, _ := cxxname.NewPattern(`(?:^|::)` + text) // nil if typed is absurdly long
	return pattern
}

func variableNames(m *program.Module, search *debuginfo.Search, typed string) []cxxname.Path {
	// The runtime's private statics have common names, and are seldom meant.
	return symbolNames(search, typed, false, func(s object.Symbol) bool { return !m.IsRuntime() || !s.Local || s.Kind != object.Data })
}

func functionNames(_ *program.Module, search *debuginfo.Search, typed string) []cxxname.Path {
	return symbolNames(search, typed, true, func(object.Symbol) bool { return true })
}

func symbolNames(search *debuginfo.Search, typed string, functions bool, keep func(object.Symbol) bool) (paths []cxxname.Path) {
	pattern := startPattern(typed)
	if pattern == nil {
		return nil
	}
	found, _ := search.Symbols(pattern, functions)
	for _, symbol := range found {
		if keep(symbol.Symbol) {
			paths = append(paths, symbol.Path)
		}
	}
	if slices.ContainsFunc(paths, func(path cxxname.Path) bool { return strings.Contains(path.String(), typed) }) {
		return paths
	}
	// The user has left out a scope, which may be inline.
	scopes := map[string]cxxname.Path{}
	for i, path := range paths {
		last := len(path) - 1
		linked := path[:last].String()
		if _, known := scopes[linked]; !known && len(scopes) < maxScopeChecks {
			source := search.SourcePath(path)
			scopes[linked] = source[:len(source)-1]
		}
		if scope, known := scopes[linked]; known {
			paths[i] = slices.Concat(scope, path[last:])
		}
	}
	return paths
}

func typeNames(_ *program.Module, search *debuginfo.Search, typed string) (paths []cxxname.Path) {
	pattern := startPattern(typed)
	if pattern == nil {
		return nil
	}
	found, _ := search.Types(pattern, true)
	for _, t := range found {
		paths = append(paths, cxxname.Split(t.Name))
	}
	return paths
}
