package program

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// Lookup returns the variables that match a name best. If there are several, or one is marked Ambiguous, the
// caller must choose or report Ambiguity.
func (p *Program) Lookup(name string) ([]*Variable, error) {
	return p.cache.variables.get(name, func() ([]*Variable, error) {
		if name == "errno" && p.Target.CLibrary != nil {
			return []*Variable{p.errno()}, nil
		}
		queries, err := cxxname.Parse(name)
		if err != nil {
			return nil, err
		}
		s := &search{program: p, queries: queries}
		if err := s.run(); err != nil || len(s.best) > 0 {
			return s.best, err
		}
		if name == "errno" { // in Emscripten it is a macro for this variable
			s.queries, _ = cxxname.Parse("__errno_storage") // it is a valid name
			if err := s.run(); err != nil || len(s.best) > 0 {
				return s.best, err
			}
			s.queries = queries
		}
		if expanded, ok := p.expandAliases(queries[0]); ok {
			s.queries = []cxxname.Query{expanded}
			if err := s.run(); err != nil || len(s.best) > 0 {
				return s.best, err
			}
		}
		return nil, p.notFound(name, queries[0], s.searchErr)
	})
}

// OnlyInRuntime reports whether all that a name matches is private to the C and C++ runtimes.
func (p *Program) OnlyInRuntime(name string) bool {
	variables, err := p.Lookup(name)
	return err == nil && !slices.ContainsFunc(variables, func(v *Variable) bool { return !v.runtimeDetail })
}

// A search keeps the best matches for a name.
type search struct {
	program   *Program
	queries   []cxxname.Query
	best      []*Variable
	rank      rank
	searchErr error // from a module that could not be searched
}

// A rank orders matches: the program's before the runtime's, then by how much of the name was given, then by
// storage. A variable that was optimized out is seldom the one meant.
type rank struct {
	// own is false for the private statics of the C and C++ runtimes. They have common names such as buffer and
	// current, and must not hide the program's variables.
	own     bool
	match   cxxname.Match
	storage int
	literal bool // not even template arguments or qualifiers were left out
}

const (
	removed = iota
	constant
	stored
)

func (r rank) score() int {
	score := 6*int(r.match) + 2*r.storage
	if r.literal {
		score++
	}
	if r.own {
		score += 100
	}
	return score
}

// run goes from the cheapest lookup to the most expensive, until no later one could find a better match.
func (s *search) run() error {
	functions := func(info *debuginfo.Module, query cxxname.Query) ([]*debuginfo.Variable, error) {
		return info.Variables.Functions(query), nil
	}
	enumerators := func(info *debuginfo.Module, query cxxname.Query) ([]*debuginfo.Variable, error) {
		return info.Types.Enumerators(query.Path.Last())
	}
	for _, step := range []struct {
		find   finder
		enough int
	}{
		{variablesBy(debuginfo.ExactSymbols), stored},
		{bySymbolName, stored},
		{variablesBy(debuginfo.SimilarSymbols), stored},
		{functions, stored},
		{variablesBy(debuginfo.Everything), constant},
		{enumerators, removed},
	} {
		if err := s.everywhere(step.find); err != nil {
			return err
		}
		if s.rank.own && s.rank.match == cxxname.Exact && s.rank.storage >= step.enough {
			break
		}
	}
	return nil
}

type finder func(*debuginfo.Module, cxxname.Query) ([]*debuginfo.Variable, error)

func variablesBy(effort debuginfo.Effort) finder {
	return func(info *debuginfo.Module, query cxxname.Query) ([]*debuginfo.Variable, error) {
		return info.Variables.Lookup(query.Path, effort)
	}
}

// bySymbolName finds what only its symbol can name, such as 'twin.lto_priv.1'.
func bySymbolName(info *debuginfo.Module, query cxxname.Query) ([]*debuginfo.Variable, error) {
	name := query.Path.Last()
	if len(query.Path) > 1 || !cxxname.IsMangled(name) && !cxxname.IsFortran(name) && !strings.ContainsAny(name, ".@") {
		return nil, nil
	}
	name, offset, hasOffset := strings.Cut(name, "@")
	var variables []*debuginfo.Variable
	for _, symbol := range info.File.Symbols().Named(name) {
		if hasOffset && offset != fmt.Sprintf("%#x", symbol.Value) {
			continue
		}
		v, err := info.Variables.OfSymbol(symbol)
		if err != nil {
			return nil, err
		}
		v.Alias = query.Path.Last()
		variables = append(variables, v)
	}
	return variables, nil
}

func (s *search) everywhere(find finder) error {
	for _, query := range s.queries {
		modules, files := s.program.places(query)
		if len(s.queries) > 1 && len(query.Places) > len(s.queries[0].Places) && len(modules) == len(s.program.modules) {
			continue // the quoted part names no module, so it is a scope
		}
		err := EachInfo(modules, func(m *Module, info *debuginfo.Module) error {
			variables, err := find(info, query)
			for i := 0; i < len(variables) && err == nil; i++ {
				err = s.consider(m, variables[i], query, files)
			}
			if err != nil && s.program.isUnloaded(m) {
				s.searchErr = fault.NotReady.Errorf("%s is being loaded or unloaded", m.Label)
				return nil
			}
			// One library's damaged DWARF must not hide the variables of the others.
			if err != nil && fault.CodeOf(err) != fault.Interrupted {
				s.searchErr = fmt.Errorf("%s: %w", m.Label, err)
				s.program.Monitor.Warnf("%v", s.searchErr)
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// places splits a query's qualifiers into the modules to search and the source files to require.
func (p *Program) places(query cxxname.Query) (modules []*Module, files []string) {
	modules = p.modules
	for _, place := range query.Places {
		named := slices.DeleteFunc(slices.Clone(modules), func(m *Module) bool { return !m.IsCalled(place) })
		if len(named) > 0 {
			modules = named
		} else {
			files = append(files, place)
		}
	}
	return modules, files
}

func (s *search) consider(m *Module, found *debuginfo.Variable, query cxxname.Query, files []string) error {
	r := rank{storage: storageRank(found), own: !s.program.isRuntimeDetail(m, found)}
	matching := 0
	for _, name := range found.Names {
		match := name.Match(query)
		if found.Alias != "" {
			match = cxxname.Exact
		}
		if match != cxxname.NoMatch && name.DeclaredIn(files...) {
			matching++
			r.match = max(r.match, match)
			r.literal = r.literal || query.Equals(name.Path) || query.Equals(name.Linked)
		}
	}
	if matching == 0 || r.score() < s.rank.score() {
		return nil
	}
	v, err := s.program.Bind(m, found)
	if err != nil {
		return err
	}
	v.Ambiguous = found.Alias == "" && (matching < len(found.Names) || matching > 1 && found.Type == nil)
	v.runtimeDetail = !r.own
	if r.score() > s.rank.score() {
		s.best, s.rank = nil, r
	}
	switch i := slices.IndexFunc(s.best, v.sameAs); {
	case i < 0:
		s.best = append(s.best, v)
	case s.best[i].Type == nil && v.Type != nil:
		s.best[i] = v
	}
	return nil
}

// isRuntimeDetail reports whether v is a private static of a C or C++ runtime. It recognizes a runtime by its
// library's name, or in a static program by its lack of debug information.
func (p *Program) isRuntimeDetail(m *Module, v *debuginfo.Variable) bool {
	if v.Symbol != nil && !v.Symbol.Local || v.Alias != "" {
		return false
	}
	linked := func(m *Module) bool { return m.IsRuntime() && !strings.HasPrefix(m.Path, "linux-vdso") } // a static program has that too
	return m.IsRuntime() || v.Entry == nil && !cxxname.IsMangled(v.Symbol.Name) && !slices.ContainsFunc(p.modules, linked)
}

// IsRuntime reports whether the module is one of the C and C++ runtime libraries.
func (m *Module) IsRuntime() bool { return runtimeLibrary.MatchString(path.Base(m.Path)) }

func storageRank(v *debuginfo.Variable) int {
	switch {
	case v.Symbol != nil || v.InMemory() || v.Storage == debuginfo.Computed:
		return stored
	case v.Storage == debuginfo.Constant:
		return constant
	default:
		return removed
	}
}
