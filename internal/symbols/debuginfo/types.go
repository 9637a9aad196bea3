package debuginfo

import (
	"debug/dwarf"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Types finds types and enumerators by name, and loads the types of entries.
type Types struct {
	// FindExternal, if set, finds a type that this file only declares.
	FindExternal func(name string) (*ctype.Type, error)

	dwarf  *dwarfReader
	loaded *dietype.Loader
	byUnit map[unitAndName][]*die.Entry
}

// loader may be called only once the DWARF is open, as it is whenever there is an entry.
func (ts *Types) loader() *dietype.Loader {
	if ts.loaded == nil {
		ts.loaded = dietype.New(ts.dwarf.data, ts.complete)
	}
	return ts.loaded
}

// NamedType is a type with the place of its declaration.
type NamedType struct {
	Name Name
	Type *ctype.Type
	// Unique means that the language allows no other type of that name in the program.
	Unique bool
}

// Lookup yields the types that a query may stand for, as the scan finds them.
func (ts *Types) Lookup(query cxxname.Query) iter.Seq2[NamedType, error] {
	return func(yield func(NamedType, error) bool) {
		wanted := query.Path[len(query.Path)-1]
		for entry, err := range ts.dwarf.each(dieindex.Types, wanted.Name) {
			// A template has thousands of instances, and its scope costs more than its name.
			if err == nil && !acceptsInstance(wanted, entry) {
				continue
			}
			var found NamedType
			if err == nil {
				found, err = ts.namedType(entry)
			}
			if (err != nil || found.Name.Match(query) != cxxname.NoMatch) && !yield(found, err) {
				return
			}
		}
	}
}

func acceptsInstance(wanted cxxname.Part, entry *die.Entry) bool {
	part := cxxname.NewPart(entry.String(dwarf.AttrName))
	if strings.Contains(wanted.Args, ctype.LambdaPrefix) && dietype.MentionsLambda(part.Args) {
		return true // only the loaded type has this spelling
	}
	return part.Args == "" || wanted.Args != "" && cxxname.Query{Path: cxxname.Path{wanted}}.Match(cxxname.Path{part}) == cxxname.Exact
}

func (ts *Types) namedType(entry *die.Entry) (NamedType, error) {
	where, err := scopeOf(entry)
	if err != nil {
		return NamedType{}, err
	}
	t, err := ts.loader().Type(entry)
	if err != nil {
		return NamedType{}, err
	}
	name := where.name(entry)
	name.Linked = cxxname.Split(t.Name)
	return NamedType{Name: name, Type: t, Unique: !where.private && !entry.Unit.Language.IsC() && where.function == nil}, nil
}

// complete finds the definition of a type that a unit only declares.
func (ts *Types) complete(name string, declared *die.Entry) (*ctype.Type, error) {
	if strings.Contains(name, ctype.LambdaPrefix) { // a declaration may tell too little to name the lambda in full
		where, err := scopeOf(declared)
		if err != nil {
			return nil, err
		}
		name = where.path.String()
	}
	t, err := ts.Definition(name)
	if errors.Is(err, fault.NoSymbol) && ts.FindExternal != nil {
		return ts.FindExternal(name)
	}
	return t, err
}

// Definition returns the struct, union or enum that has a full name. It fails as
// fault.Ambiguous if units define it differently, as C allows.
func (ts *Types) Definition(name string) (*ctype.Type, error) {
	if ok, err := ts.dwarf.open(); !ok && err == nil || errors.Is(err, fault.MissingFile) {
		return nil, onlyDeclared(name) // most libraries, and a long name is slow to split
	}
	query := cxxname.Query{Rooted: true, Path: cxxname.Split(name)}
	if len(query.Path) == 0 {
		return nil, fault.NoSymbol.Errorf("the debug information does not define %s", name)
	}
	var first *ctype.Type
	for found, err := range ts.Lookup(query) {
		switch {
		case err != nil:
			return nil, err
		case found.Type.Define == nil || found.Type.Declared || !query.Equals(found.Name.Path) && !query.Equals(found.Name.Linked):
		case found.Unique:
			return found.Type, nil
		case first == nil:
			first = found.Type
		case !first.SameLayout(found.Type):
			return nil, fault.Ambiguous.Errorf("source files define %s differently: cast to one of them, as in ('file.c'::%s *)", name, name)
		}
	}
	if first == nil {
		return nil, onlyDeclared(name)
	}
	return first, nil
}

func onlyDeclared(name string) error {
	return fault.NoSymbol.Errorf("%s is only declared: no debug information defines it", name)
}

// Enumerators returns, as constants, the enumerators that have an unqualified name.
func (ts *Types) Enumerators(name string) ([]*Variable, error) {
	var found []*Variable
	for entry, err := range ts.dwarf.each(dieindex.Enumerators, name) {
		if err != nil {
			return nil, err
		}
		v, err := ts.enumerator(entry)
		if err != nil {
			return nil, err
		}
		found = append(found, v)
	}
	return found, nil
}

func (ts *Types) enumerator(entry *die.Entry) (*Variable, error) {
	where, err := scopeOf(entry)
	if err != nil {
		return nil, err
	}
	enum, err := entry.Parent()
	if err != nil || enum == nil {
		return nil, errors.Join(err, entry.Errorf("an enumerator outside any enum"))
	}
	v := &Variable{Names: []Name{where.name(entry)}, Storage: Constant, Entry: entry}
	v.Type, err = ts.loader().Type(enum)
	if err == nil {
		v.Size, err = v.Type.Sizeof()
	}
	if err != nil {
		return nil, err
	}
	// C++ also lets an unscoped enumerator be qualified with its enum.
	v.Names[0].Linked = slices.Concat(cxxname.Split(v.Type.Name), where.path[max(len(where.path)-1, 0):])
	var known bool
	v.Const, known = entry.Constant(v.Size)
	if !known {
		return nil, entry.Errorf("an enumerator without a value")
	}
	return v, nil
}

// Of returns the type of a variable, parameter or function result of this module.
func (ts *Types) Of(entry *die.Entry) (*ctype.Type, error) {
	return ts.loader().TypeOf(entry)
}

// InFrame is Of with the bounds that arrays and strings have in one frame.
func (ts *Types) InFrame(entry *die.Entry, bounds dietype.BoundReader) (*ctype.Type, error) {
	return ts.loader().TypeInFrame(entry, bounds)
}
