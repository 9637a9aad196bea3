package debuginfo

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A description is one DWARF entry for a variable. Several can describe the same variable,
// and on aarch64 nothing in one tells a thread-local from a variable that was optimised out.
type description struct {
	entry      *die.Entry // merged with its declaration
	identifier string
	linkage    string
	external   bool
	claim      claim

	// The rest costs a walk of the unit, and is filled in by place and Module.detail.
	scope
	typ      *ctype.Type
	size     uint64
	sized    bool
	identity string // equal for two descriptions of one variable
}

func (m *Module) describe(entry *die.Entry) (*description, error) {
	merged, err := entry.Merged()
	if err != nil {
		return nil, err
	}
	d := &description{
		entry:      merged,
		identifier: cxxname.NewPart(merged.String(dwarf.AttrName)).Name,
		linkage:    merged.LinkageName(),
		external:   merged.Flag(dwarf.AttrExternal),
		claim:      m.claimOf(merged),
	}
	return d, merged.Err()
}

// hasType is false for the entries of gcc's -g1, which tell no more than a symbol does.
func (d *description) hasType() bool { return d.entry.Has(dwarf.AttrType) }

// isFolded reports whether the compiler has put a static's one value in place of its storage.
func (d *description) isFolded() bool {
	return !d.external && d.claim.kind == claimsNothing && d.entry.Has(dwarf.AttrConstValue)
}

// place fills in the scope, which costs less than the type: that may be defined in another unit.
func (d *description) place() (err error) {
	if d.path == nil {
		d.scope, err = scopeOf(d.entry)
	}
	return err
}

func (m *Module) detail(d *description) error {
	if d.identity != "" {
		return nil
	}
	err := d.place()
	if err != nil {
		return err
	}
	if d.typ, err = m.TypeOf(d.entry); err != nil {
		return err
	}
	d.size, err = d.typ.Sizeof()
	if fault.CodeOf(err) == fault.Interrupted {
		return err
	}
	d.sized = err == nil
	if d.identity, err = d.identify(); err != nil {
		return err
	}
	return d.entry.Err()
}

func (d *description) identify() (string, error) {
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

func (d *description) fromClang() bool { return strings.Contains(d.entry.Unit.Producer, "clang") }

// anonymousFunction reports whether the variable is in a function of which DWARF tells
// nothing. clang does that to the statics of a function that it inlined everywhere.
func (d *description) anonymousFunction() bool {
	return d.function != nil && d.function.String(dwarf.AttrName) == ""
}

// nameWith returns the described variable's name, completed from its symbol if it has one.
func (d *description) nameWith(symbol *namedSymbol) Name {
	name := d.name(d.entry)
	switch {
	case symbol != nil && d.function != nil && !symbol.path.InFunction():
		// gcc's "calls.0" is no second name for counter::calls.
	case symbol != nil:
		name.Linked = symbol.path
	case cxxname.IsMangled(d.linkage):
		name.Linked = cxxname.ParseSymbol(d.linkage).Path
	case d.function != nil:
		name.Linked = d.expectedPath()
	}
	if d.anonymousFunction() && name.Linked.InFunction() {
		name.Path = name.Linked
	}
	name.Path = name.Path.WithDetailsOf(name.Linked)

	if d.unit.Name == "" && symbol != nil && isGrouped(symbol.Symbol) {
		name.Files = slices.Insert(name.Files, 0, symbol.File)
	}
	return name
}

// localPrefix returns how the C++ symbol of a static in this variable's function starts,
// or "" if the function has no mangled name.
func (d *description) localPrefix() string {
	encoding, mangled := strings.CutPrefix(d.function.LinkageName(), "_Z")
	if !mangled {
		return ""
	}
	encoding, _ = cxxname.Stem(encoding)
	return "_ZZ" + encoding + "E"
}

// expectedPath returns the path that the symbol of a function's static has, or nil.
func (d *description) expectedPath() cxxname.Path {
	prefix := d.localPrefix()
	if prefix == "" {
		return nil
	}
	return cxxname.ParseSymbol(fmt.Sprintf("%s%d%s", prefix, len(d.identifier), d.identifier)).Path
}
