package debuginfo

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
)

// withoutSymbol returns the variable for a description that no symbol fits.
func (m *Module) withoutSymbol(d *description) (*Variable, error) {
	v := &Variable{
		Names: []Name{d.nameWith(nil)}, Type: d.typ, Size: d.size, Entry: d.entry,
		Offset: d.claim.value, Location: d.claim.expression, Located: d.claim.expression != nil,
	}
	lost := func(reason error) (*Variable, error) {
		v.Storage, v.Refusal = Lost, reason
		return v, nil
	}
	switch d.claim.kind {
	case claimsAddress:
		v.Storage = Static
	case claimsComputed:
		v.Storage = Computed
	case claimsUnusable:
		return lost(d.claim.refusal)
	case claimsOffset:
		if err := m.checkOffset(d); fault.CodeOf(err) == fault.Interrupted {
			return nil, err
		} else if err != nil {
			return lost(err)
		}
		v.Storage = ThreadLocal
	case claimsNothing:
		var known bool
		if v.Const, known = constantOf(d); !known {
			return lost(m.whyNoStorage(d))
		}
		v.Storage = Constant
	}
	return v, nil
}

// constantOf returns the value of a variable that never changes. clang also gives a value,
// the initial one, to the declaration of a mutable static member.
func constantOf(d *description) ([]byte, bool) {
	mayChange := !isConst(d.typ) && (d.external || d.entry.Flag(dwarf.AttrDeclaration))
	if mayChange || !d.sized {
		return nil, false
	}
	return d.entry.Constant(d.size)
}

func (m *Module) whyNoStorage(d *description) error {
	switch {
	case !m.File.Symbols().HasLocals() && m.File.TLS() != nil:
		return fault.OptimizedOut.Errorf("DWARF gives it no location, and %s has no symbol for it; "+
			"if it is a thread-local, use a file that keeps its symbol table", m.File.Path())
	case d.function != nil:
		return fault.OptimizedOut.Errorf("it has no storage: the compiler removed it, or it is a local variable of another frame")
	default:
		return fault.OptimizedOut.Errorf("it has no storage: the compiler or the linker removed it")
	}
}

// checkOffset decides whether to believe a TLS offset that no symbol of that name confirms.
func (m *Module) checkOffset(d *description) error {
	offset, block := d.claim.value, m.File.TLS()
	if block == nil || offset > block.Size || d.size > block.Size-offset {
		if offset == 0 {
			return errDiscarded
		}
		return fault.OptimizedOut.Errorf("DWARF puts it at offset %#x, outside the module's TLS block, and it has no symbol", offset)
	}
	for _, symbol := range m.File.Symbols().ThreadLocals() {
		overlaps := symbol.Kind == object.ThreadLocal && symbol.Value < offset+d.size && offset < symbol.Value+symbol.Size
		switch {
		case overlaps && offset == 0:
			return errDiscarded
		case overlaps && (symbol.Value != offset || symbol.Size != d.size):
			return fault.OptimizedOut.Errorf("DWARF puts it at offset %#x, which belongs to %s, and it has no symbol", offset, symbol.Name)
		}
	}
	if offset == 0 {
		return m.checkAloneAtZero(d)
	}
	return nil
}

// checkAloneAtZero looks for another variable that claims offset 0. Without symbols nothing
// tells the one that lives there from those that the linker discarded.
func (m *Module) checkAloneAtZero(d *description) error {
	located, err := m.locatedThreadLocals()
	if err != nil {
		return err
	}
	for _, other := range located {
		if other.claim.value == 0 && other.identity != d.identity && other.size > 0 && d.size > 0 {
			return fault.Ambiguous.Errorf("DWARF puts both it and %s at offset 0, so the linker discarded one of them; "+
				"a file that keeps its symbol table would tell which", other.path)
		}
	}
	return nil
}

// locatedThreadLocals reads every variable's entry, to find the thread-locals of a module
// whose symbols do not list them.
func (m *Module) locatedThreadLocals() ([]*description, error) {
	if m.located != nil {
		return m.located, nil
	}
	parts, err := m.open()
	if err != nil {
		return nil, m.unlessAbsent(err)
	}
	located := []*description{}
	for indexed, err := range parts.index.All(dieindex.Variables) {
		if err != nil {
			return nil, err
		}
		entry, err := parts.data.Entry(indexed.Ref)
		if err != nil {
			return nil, err
		}
		if m.claimOf(entry).kind != claimsOffset {
			continue
		}
		d, err := m.describe(entry)
		if err == nil {
			err = m.detail(d)
		}
		if err != nil {
			return nil, err
		}
		if d.hasType() {
			located = append(located, d)
		}
	}
	m.located = located
	return located, nil
}
