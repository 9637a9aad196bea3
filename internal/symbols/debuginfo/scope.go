package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

const maxScopeDepth = 256

// A scope is what surrounds a declaration.
type scope struct {
	merged *die.Entry   // the entry itself, merged with its declaration
	path   cxxname.Path // ends with the declaration's own name
	// function is the innermost function around it, merged with its declaration, or nil.
	function *die.Entry
	// functions are all those around it, outermost first.
	functions []*die.Entry
	// block is the innermost lexical block, OpenMP region or function around it.
	block die.Ref
	// unit holds the declaration. After LTO it is not the unit that holds the code.
	unit *die.Unit
	// private means that an anonymous namespace hides it from other units.
	private bool
}

// name returns the Name of the entry whose scope this is.
func (s scope) name(entry *die.Entry) Name {
	name := Name{Path: s.path, Unit: s.unit}
	if s.function != nil {
		name.Function = DeclarationRef(s.function)
	}
	if unit := s.unit.Name; unit != "" {
		if !path.IsAbs(unit) {
			unit = path.Join(s.unit.CompDir, unit)
		}
		name.Files = append(name.Files, unit)
	}
	if file := entry.DeclFile(); file != "" && !slices.Contains(name.Files, file) {
		name.Files = append(name.Files, file)
	}
	return name
}

// DeclarationRef identifies a function, whichever of its concrete or inlined copies entry is.
func DeclarationRef(entry *die.Entry) die.Ref {
	if declaration, err := entry.Declaration(); err == nil {
		return declaration.Ref
	}
	return entry.Ref
}

// scopeOf walks from an entry up to the root of its unit. A definition can be anywhere in the unit, so each step
// starts from the declaration.
func scopeOf(entry *die.Entry) (scope, error) {
	var found scope
	var raw cxxname.Path
	home := entry.Unit
	for depth := 0; entry != nil; depth++ {
		if depth > maxScopeDepth {
			return scope{}, fault.Unreadable.Errorf("debug information nests scopes more than %d deep", maxScopeDepth)
		}
		merged, err := entry.Merged()
		if err != nil {
			return scope{}, err
		}
		declaration, err := entry.Declaration()
		if err != nil {
			return scope{}, err
		}
		if depth == 0 {
			found.merged, found.unit = merged, declaration.Unit
		}
		hidden, err := isTransparent(merged, home)
		if err != nil {
			return scope{}, err
		}
		found.private = found.private || hidden && !merged.Has(dwarf.AttrName)
		if depth == 1 {
			found.block = declaration.Ref
		}
		if depth == 0 || namesScope(merged) && !hidden && !isGCCRegion(merged) {
			part := cxxname.NewPart(merged.String(dwarf.AttrName))
			part.Function = isFunction(entry)
			if part.Function && depth > 0 {
				found.function = cmp.Or(found.function, merged)
				found.functions = slices.Insert(found.functions, 0, merged)
			}
			raw = append(raw, part)
		}
		if err := merged.Err(); err != nil {
			return scope{}, err
		}
		entry, err = declaration.Parent()
		if err != nil {
			return scope{}, err
		}
	}
	slices.Reverse(raw)
	found.path = cxxname.Tidy(raw)
	if len(found.path) == 0 {
		found.path = raw[len(raw)-1:]
	}
	return found, nil
}

// isTransparent is dietype.IsTransparent with a fix for dwz, which keeps only the name of a namespace that it
// copies to a partial unit. The importing unit has the original, unless that was left empty.
func isTransparent(entry *die.Entry, home *die.Unit) (bool, error) {
	hidden, err := dietype.IsTransparent(entry)
	if hidden || err != nil || entry.Tag != dwarf.TagNamespace || !entry.Unit.IsPartial() {
		return hidden, err
	}
	if home.IsPartial() {
		for home, err = range home.Importers() {
			break
		}
	}
	if err != nil {
		return false, err
	}
	original, err := counterpart(entry, home, 0)
	return original != nil && original.Flag(dwarf.AttrExportSymbols), err
}

// counterpart returns a unit's entry for a namespace of another unit, or nil.
func counterpart(namespace *die.Entry, unit *die.Unit, depth int) (*die.Entry, error) {
	parent, err := namespace.Parent()
	if parent == nil || depth > maxScopeDepth {
		return unit.Root, err
	}
	parent, err = counterpart(parent, unit, depth+1)
	if parent == nil || err != nil {
		return nil, err
	}
	for child, err := range parent.Children() {
		if err != nil || child.Tag == dwarf.TagNamespace && child.String(dwarf.AttrName) == namespace.String(dwarf.AttrName) {
			return child, err
		}
	}
	return nil, nil
}

func namesScope(entry *die.Entry) bool {
	switch entry.Tag {
	case dwarf.TagModule:
		return entry.Unit.Language.IsFortran()
	case dwarf.TagEnumerationType:
		return entry.Flag(dwarf.AttrEnumClass)
	case dwarf.TagNamespace, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagSubprogram:
		return true
	default:
		return false
	}
}

func isFunction(entry *die.Entry) bool {
	return entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine
}

// isGCCRegion reports whether an entry is the function that gcc made of an OpenMP region. It is nested in the
// function that has the region.
func isGCCRegion(entry *die.Entry) bool {
	return entry.Tag == dwarf.TagSubprogram && strings.Contains(entry.String(dwarf.AttrName), "._omp_fn.")
}

// isClangRegion is isGCCRegion for clang, which does not say what function has the region.
func isClangRegion(entry *die.Entry) bool {
	name := entry.String(dwarf.AttrName)
	return strings.Contains(name, ".omp_") || strings.HasPrefix(name, "__omp_")
}

// inGCCRegion reports whether a variable is declared in an OpenMP region that gcc compiled.
func inGCCRegion(entry *die.Entry) (bool, error) {
	for range maxScopeDepth {
		parent, err := entry.Parent()
		if parent == nil || err != nil {
			return false, err
		}
		if isFunction(parent) {
			declaration, err := parent.Declaration()
			return err == nil && isGCCRegion(declaration), err
		}
		entry = parent
	}
	return false, nil
}
