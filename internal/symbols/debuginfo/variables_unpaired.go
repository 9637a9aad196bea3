package debuginfo

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
)

// withoutSymbol returns the variable for an entry that matches no symbol.
func (vs *Variables) withoutSymbol(d *variableDIE) (*Variable, error) {
	v := &Variable{
		Names: []Name{d.nameWith(nil)}, Type: d.typ, Size: d.size, Entry: d.entry,
		Offset: d.location.value, Location: d.location.expression, Located: d.location.expression != nil,
	}
	unavailable := func(reason error) (*Variable, error) {
		v.Storage, v.Reason = Unavailable, reason
		return v, nil
	}
	switch d.location.kind {
	case atAddress:
		v.Storage = Static
	case computedLocation:
		v.Storage = Computed
	case badLocation:
		return unavailable(d.location.err)
	case atTLSOffset:
		if err := vs.checkOffset(d); fault.CodeOf(err) == fault.Interrupted {
			return nil, err
		} else if err != nil {
			return unavailable(err)
		}
		v.Storage = ThreadLocal
	case noLocation:
		var known bool
		v.Const, known = constantOf(d)
		if !known {
			return unavailable(vs.whyNoStorage(d))
		}
		v.Storage = Constant
	}
	return v, nil
}

// constantOf returns the value of a variable that never changes. clang also gives a value,
// the initial one, to the declaration of a mutable static member.
func constantOf(d *variableDIE) ([]byte, bool) {
	mayChange := !isConst(d.typ) && (d.external || d.entry.Flag(dwarf.AttrDeclaration))
	if mayChange || !d.sized {
		return nil, false
	}
	return d.entry.Constant(d.size)
}

func (vs *Variables) whyNoStorage(d *variableDIE) error {
	switch {
	case !vs.file.Symbols().HasLocals() && vs.file.TLS() != nil:
		return fault.OptimizedOut.Errorf("DWARF gives it no location, and %s has no symbol for it; "+
			"if it is a thread-local, use a file that keeps its symbol table", vs.file.Path())
	case d.function != nil:
		return fault.OptimizedOut.Errorf("it has no storage: the compiler removed it, or it is a local variable of another frame")
	default:
		return fault.OptimizedOut.Errorf("it has no storage: the compiler or the linker removed it")
	}
}

// checkOffset checks a TLS offset that no symbol of that name confirms.
func (vs *Variables) checkOffset(d *variableDIE) error {
	offset, block := d.location.value, vs.file.TLS()
	if block == nil || offset > block.Size || d.size > block.Size-offset {
		if offset == 0 {
			return errDiscarded
		}
		return fault.OptimizedOut.Errorf("DWARF puts it at offset %#x, outside the module's TLS block, and it has no symbol", offset)
	}
	for _, symbol := range vs.file.Symbols().ThreadLocals() {
		overlaps := symbol.Kind == object.ThreadLocal && symbol.Value < offset+d.size && offset < symbol.Value+symbol.Size
		switch {
		case overlaps && offset == 0:
			return errDiscarded
		case overlaps && (symbol.Value != offset || symbol.Size != d.size):
			return fault.OptimizedOut.Errorf("DWARF puts it at offset %#x, which belongs to %s, and it has no symbol", offset, symbol.Name)
		}
	}
	if offset == 0 {
		return vs.checkAloneAtZero(d)
	}
	return nil
}

// checkAloneAtZero looks for another variable at offset 0. Without symbols, the one that is really there cannot be
// told from those that the linker discarded.
func (vs *Variables) checkAloneAtZero(d *variableDIE) error {
	located, err := vs.locatedThreadLocals()
	if err != nil {
		return err
	}
	for _, other := range located {
		if other.location.value == 0 && other.identity != d.identity && other.size > 0 && d.size > 0 {
			return fault.Ambiguous.Errorf("DWARF puts both it and %s at offset 0, so the linker discarded one of them; "+
				"a file that keeps its symbol table would tell which", other.path)
		}
	}
	return nil
}

// locatedThreadLocals reads every variable's entry, to find the thread-locals of a module
// whose symbols do not list them.
func (vs *Variables) locatedThreadLocals() ([]*variableDIE, error) {
	if vs.located != nil {
		return vs.located, nil
	}
	if ok, err := vs.dwarf.open(); !ok {
		return nil, err
	}
	located := []*variableDIE{}
	for indexed, err := range vs.dwarf.index.All(dieindex.Variables) {
		if err != nil {
			return nil, err
		}
		entry, err := vs.dwarf.data.Entry(indexed.Ref)
		if err != nil {
			return nil, err
		}
		if locationOf(vs.file, entry).kind != atTLSOffset {
			continue
		}
		d, err := parseVariable(vs.file, entry)
		if err == nil {
			err = d.loadDetails(vs.types)
		}
		if err != nil {
			return nil, err
		}
		if d.hasType() && d.identifier != dieindex.Unnamed {
			located = append(located, d)
		}
	}
	vs.located = located
	return located, nil
}

func isConst(t *ctype.Type) bool {
	for ; t.Kind == ctype.Typedef || t.Kind == ctype.Qualified || t.Kind == ctype.Array; t = t.Elem {
		if t.Kind == ctype.Qualified && t.Name == "const" {
			return true
		}
	}
	return false
}
