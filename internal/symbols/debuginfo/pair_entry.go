package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A variableDIE is one DWARF entry for a variable. Several can describe the same variable. On aarch64, the entry
// of a thread-local looks just like that of a variable that was optimized out.
type variableDIE struct {
	entry      *die.Entry // merged with its declaration
	identifier string
	linkage    string
	external   bool
	location   staticLocation

	// The other fields take a walk of the unit. loadScope and loadDetails fill them in.
	scope
	typ      *ctype.Type
	size     uint64
	sized    bool
	identity string // equal for two entries of the same variable
}

func parseVariable(file object.File, entry *die.Entry) (*variableDIE, error) {
	merged, err := entry.Merged()
	if err != nil {
		return nil, err
	}
	d := &variableDIE{
		entry:      merged,
		identifier: cxxname.NewPart(merged.String(dwarf.AttrName)).Name,
		linkage:    merged.LinkageName(),
		external:   merged.Flag(dwarf.AttrExternal),
		location:   locationOf(file, merged),
	}
	if d.location.kind == computedLocation && len(d.location.parts) == 0 && HasFixedSlot(merged) {
		inRegion, err := inGCCRegion(entry)
		if err != nil {
			return nil, err
		}
		if inRegion { // gcc says this of a thread-local too, so only the symbols can tell
			d.location = staticLocation{}
		}
	}
	return d, merged.Err()
}

// hasType is false for the entries of gcc's -g1, which add nothing to the symbol.
func (d *variableDIE) hasType() bool { return d.entry.Has(dwarf.AttrType) }

// isFolded reports whether the compiler replaced a static's storage with its constant value.
func (d *variableDIE) isFolded() bool {
	return !d.external && d.location.kind == noLocation && d.entry.Has(dwarf.AttrConstValue)
}

// loadScope fills in the scope. That is cheaper than the type, which may be defined in another unit.
func (d *variableDIE) loadScope() (err error) {
	if d.path == nil {
		d.scope, err = scopeOf(d.entry)
	}
	return err
}

// loadDetails fills in the scope, the type and the identity.
func (d *variableDIE) loadDetails(types *Types) error {
	if d.identity != "" {
		return nil
	}
	err := d.loadScope()
	if err == nil {
		d.typ, err = dietype.OrOpaque(types.Of(d.entry))
	}
	if err != nil {
		return err
	}
	d.size, err = d.typ.Sizeof()
	if fault.CodeOf(err) == fault.Interrupted {
		return err
	}
	d.sized = err == nil
	d.identity, err = d.identify()
	return cmp.Or(err, d.entry.Err())
}

func (d *variableDIE) identify() (string, error) {
	switch {
	case d.external && d.linkage != "":
		return d.linkage, nil
	case d.external && d.function == nil:
		return "::" + d.path.String(), nil
	case d.external && d.function.LinkageName() != "":
		line, _ := d.entry.Uint(dwarf.AttrDeclLine)
		column, _ := d.entry.Uint(dwarf.AttrDeclColumn)
		return fmt.Sprintf("%s %s %d:%d", d.function.LinkageName(), d.identifier, line, column), nil
	case d.function != nil && d.fromClang() && !d.anonymousFunction():
		// ThinLTO describes a function that it imports again, with its statics.
		line, _ := d.entry.Uint(dwarf.AttrDeclLine)
		return fmt.Sprintln(d.unit.CompDir, d.unit.Name, d.function.LinkageName(), d.path, line, d.typ, d.size), nil
	}
	declaration, err := d.entry.Declaration()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(declaration.Ref), nil
}

func (d *variableDIE) fromClang() bool { return strings.Contains(d.entry.Unit.Producer, "clang") }

// anonymousFunction reports whether DWARF fails to name the variable's function. clang emits that for the statics
// of a function that it inlined everywhere, and of an OpenMP region.
func (d *variableDIE) anonymousFunction() bool {
	return d.function != nil && (d.function.String(dwarf.AttrName) == "" || isClangRegion(d.function))
}

// nameWith returns the described variable's name, completed from its symbol if it has one.
func (d *variableDIE) nameWith(symbol *namedSymbol) Name {
	name := d.name(d.entry)
	switch {
	case symbol != nil && d.function != nil && !symbol.inFunction():
		// gcc's "calls.0" is not another name for counter::calls.
	case symbol != nil:
		name.Linked = symbol.path
	case cxxname.IsMangled(d.linkage):
		name.Linked = cxxname.ParseSymbol(d.linkage).Path
	case d.function != nil && d.expectedSymbol() != "":
		name.Linked = cxxname.ParseSymbol(d.expectedSymbol()).Path
	}
	if d.anonymousFunction() && (name.Linked.InFunction() || symbol != nil && symbol.inFunction()) {
		name.Path = name.Linked
	}
	name.Path = name.Path.WithDetailsOf(name.Linked)

	if d.unit.Name == "" && symbol != nil && hasSourceFile(symbol.Symbol) {
		name.Files = slices.Insert(name.Files, 0, symbol.File)
	}
	return name
}

// localPrefix returns how the C++ symbol of a static in this variable's function starts,
// or "" if the function has no mangled name.
func (d *variableDIE) localPrefix() string {
	encoding, mangled := strings.CutPrefix(cmp.Or(coroutineOf(d.function), d.function.LinkageName()), "_Z")
	if !mangled || isClangRegion(d.function) {
		return ""
	}
	encoding, _ = cxxname.Stem(encoding)
	return "_ZZ" + encoding + "E"
}

// expectedSymbol returns the symbol of the first static of this name in its function, or "".
func (d *variableDIE) expectedSymbol() string {
	prefix := d.localPrefix()
	if prefix == "" {
		return ""
	}
	return fmt.Sprintf("%s%d%s", prefix, len(d.identifier), d.identifier)
}

// describes reports whether d is v's entry, or another unit's entry for the same static of an inline function.
func (d *variableDIE) describes(v *Variable) bool {
	if DeclarationRef(v.Entry) == DeclarationRef(d.entry) {
		return true
	}
	line, _ := d.entry.Uint(dwarf.AttrDeclLine)
	otherLine, _ := v.Entry.Uint(dwarf.AttrDeclLine)
	prefix := d.localPrefix()
	return d.linkage != "" && d.external && d.linkage == v.Symbol.Name ||
		prefix != "" && d.function.Flag(dwarf.AttrExternal) && strings.HasPrefix(v.Symbol.Name, prefix) && line == otherLine
}
