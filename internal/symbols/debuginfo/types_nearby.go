package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

type unitAndName struct {
	unit *die.Unit
	name string
}

// Nearby returns the type that a name means in a call's own source file: the one in the innermost of the blocks,
// classes and namespaces around it. It returns nil if the file has none, or several.
func (ts *Types) Nearby(call Call, query cxxname.Query) (*ctype.Type, error) {
	// After link-time optimization, the code's unit is not the source file's.
	function, err := call.Scopes[0].Declaration()
	if err != nil {
		return nil, err
	}
	wanted := query.Path[len(query.Path)-1]
	entries, err := ts.definedIn(function.Unit, wanted.Name)
	if err != nil {
		return nil, err
	}
	var best *ctype.Type
	bestDepth := -1
	for _, entry := range entries {
		if !acceptsInstance(wanted, entry) {
			continue
		}
		where, err := scopeOf(entry)
		if err != nil {
			return nil, err
		}
		depth := call.depthOf(where, query)
		if depth < 0 || depth < bestDepth {
			continue
		}
		t, err := ts.loader().Type(entry)
		switch {
		case err != nil:
			return nil, err
		case depth > bestDepth:
			best, bestDepth = t, depth
		case best != nil && !best.SameLayout(t):
			best = nil
		}
	}
	return best, nil
}

// depthOf returns how many of the call's scopes a query leaves out if it means a declaration, or -1 if it cannot.
func (c Call) depthOf(where scope, query cxxname.Query) int {
	match := query.Match(where.path)
	omitted := len(where.path) - len(query.Path)
	switch {
	case match == cxxname.NoMatch:
		return -1
	case where.function != nil && len(query.Path) == 1:
		block := slices.IndexFunc(c.Scopes, func(scope *die.Entry) bool { return DeclarationRef(scope) == where.block })
		if block < 0 {
			return -1
		}
		return len(c.Function) + block
	case omitted == 0 || omitted < len(c.Function) && (cxxname.Query{Path: where.path[:omitted]}).Match(c.Function[:omitted]) == cxxname.Exact:
		return omitted
	default:
		return -1
	}
}

// definedIn returns the types with an unqualified name that a unit defines, imports, or finds in type units.
func (ts *Types) definedIn(unit *die.Unit, name string) ([]*die.Entry, error) {
	key := unitAndName{unit, name}
	if found, known := ts.byUnit[key]; known {
		return found, nil
	}
	var found []*die.Entry
	units := []*die.Unit{unit}
	consider := func(e *die.Entry) {
		own := e.String(dwarf.AttrName)
		if (own == name || strings.HasPrefix(own, name+"<")) && !slices.ContainsFunc(found, func(f *die.Entry) bool { return f.Ref == e.Ref }) {
			found = append(found, new(*e))
		}
	}
	visit := func(e *die.Entry, _ []die.Ancestor) error {
		if e.Tag == dwarf.TagImportedUnit {
			root, err := e.Follow(dwarf.AttrImport)
			if root != nil && !slices.Contains(units, root.Unit) {
				units = append(units, root.Unit)
			}
			return err
		}
		if isTypeDefinition(e.Tag) && !e.Has(dwarf.AttrDeclaration) && !e.Has(dwarf.AttrSignature) {
			consider(e)
		}
		for _, attribute := range []dwarf.Attr{dwarf.AttrSignature, dwarf.AttrType} {
			t, err := e.Follow(attribute)
			if err != nil {
				return err
			}
			if t != nil && t.Unit != e.Unit && isTypeDefinition(t.Tag) && !t.Has(dwarf.AttrDeclaration) {
				consider(t)
			}
		}
		return nil
	}
	for i := 0; i < len(units); i++ {
		if err := units[i].Scan(chooseTypes, visit); err != nil {
			return nil, err
		}
	}
	if ts.byUnit == nil {
		ts.byUnit = map[unitAndName][]*die.Entry{}
	}
	ts.byUnit[key] = found
	return found, nil
}

func chooseTypes(shape *die.Abbrev) die.Action {
	switch {
	case shape.Tag == dwarf.TagInlinedSubroutine:
		return 0
	case isTypeDefinition(shape.Tag), shape.Tag == dwarf.TagImportedUnit, shape.HasSignature(dwarf.AttrType):
		return die.Visit | die.Descend
	default:
		return die.Descend
	}
}

func isTypeDefinition(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType ||
		tag == dwarf.TagEnumerationType || tag == dwarf.TagTypedef
}
