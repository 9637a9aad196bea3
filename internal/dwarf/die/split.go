package die

import (
	"cmp"
	"debug/dwarf"
	"sync"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
)

func (u *Unit) isSkeleton() bool {
	return u.section == u.file.data.main.info && (u.Root.Has(dwarf.AttrDwoName) || u.Root.Has(attrGNUDwoName))
}

// resolveSplit returns the split unit if u is a skeleton, and otherwise u.
func (u *Unit) resolveSplit() (*Unit, error) {
	if !u.isSkeleton() {
		return u, nil
	}
	return u.splitPart.get(u.loadSplitPart)
}

func (u *Unit) loadSplitPart() (*Unit, error) {
	f, err := u.openSplitFile()
	if err != nil {
		return nil, err
	}
	if u.offset >= maxSkeleton || max(f.info.size(), f.types.size()) >= maxSplitSection {
		return nil, u.section.wrap(u.offset, fault.Unsupported.Errorf("a split unit is over 1 GiB, or its skeleton lies past 4 GiB"))
	}
	f.info.skeleton = u
	for p, err := range f.info.all() {
		if err != nil {
			return nil, err
		}
		if p.Signature != 0 {
			continue
		}
		if unit, err := f.info.unitAt(p.Start); err != nil || unit.id == u.id {
			return unit, err
		}
	}
	return nil, fault.MissingFile.Errorf("%s is from another build: it has no unit with id %#x", f.info.path, u.id)
}

// openSplitFile prefers the package, which is what is installed beside a program.
func (u *Unit) openSplitFile() (*file, error) {
	d, owner := u.file.data, Ref(u.offset)<<splitOffsetBits
	p, dwpErr := d.openDWP()
	if dwpErr == nil {
		if row, ok := p.units.find(u.id); ok {
			return p.units.window(newFile(d, p.source, ".dwo", splitInfo|owner, splitTypes|owner), row), nil
		}
	} else if interrupted(dwpErr) {
		return nil, dwpErr
	}
	root := *u.Root
	name := cmp.Or(root.String(dwarf.AttrDwoName), root.String(attrGNUDwoName))
	if err := root.Err(); err != nil {
		return nil, err
	}
	source, err := d.source.Split(name, u.CompDir)
	switch {
	case err == nil:
		return newFile(d, source, ".dwo", splitInfo|owner, splitTypes|owner), nil
	case dwpErr != nil && fault.CodeOf(dwpErr) == fault.Unreadable:
		return nil, dwpErr
	default:
		return nil, err
	}
}

// typeBySignature returns the type that a type unit describes.
func (u *Unit) typeBySignature(signature uint64) (Entry, error) {
	units := u.file.info
	if u.version < 5 {
		units = u.file.types
	}
	if u.file.info.windowed {
		p, err := u.file.data.openDWP()
		if err != nil {
			return Entry{}, err
		}
		if row, ok := p.types.find(signature); ok {
			units, err = u.file.data.packagedTypeUnits(row)
			if err != nil {
				return Entry{}, err
			}
		}
	}
	unit, err := units.typeUnit(signature)
	if err != nil {
		return Entry{}, err
	}
	if unit == nil {
		return Entry{}, u.errorf(0, "no type unit has the signature %#x", signature)
	}
	return unit.entryAt(unit.typeOffset)
}

// dwp is a .dwp file.
type dwp struct {
	source       object.DWARF
	units, types dwpIndex
	typeFiles    sync.Map // row to *file
}

// Packaged reports whether split units are taken from a .dwp file. Their Refs depend on it.
func (d *Data) Packaged() bool {
	_, err := d.openDWP()
	return err == nil
}

func (d *Data) openDWP() (*dwp, error) {
	return d.dwp.get(func() (*dwp, error) {
		source, err := d.source.Package()
		if err != nil {
			return nil, err
		}
		if source == nil {
			return nil, fault.MissingFile.Errorf("%s has no .dwp file", d.source.Path())
		}
		p := &dwp{source: source}
		if err := p.units.parse(newSection(source, ".debug_cu_index")); err != nil {
			return nil, err
		}
		return p, p.types.parse(newSection(source, ".debug_tu_index"))
	})
}

func (d *Data) packagedTypeUnits(row uint64) (*unitSection, error) {
	p, err := d.openDWP()
	if err != nil {
		return nil, err
	}
	if row >= p.types.rows {
		return nil, fault.Unreadable.Errorf("%s has no type unit number %d", p.source.Path(), row)
	}
	cached, ok := p.typeFiles.Load(row)
	if !ok {
		origin := packagedTypes | Ref(row)<<splitOffsetBits
		cached, _ = p.typeFiles.LoadOrStore(row, p.types.window(newFile(d, p.source, ".dwo", origin, origin), row))
	}
	f := cached.(*file)
	if p.types.version < 5 {
		return f.types, nil
	}
	return f.info, nil
}

// dwpIndex is a hash table from ids to rows, and a table of each row's part of each section.
type dwpIndex struct {
	version, columns, rows, slots  uint64
	ids, slotRows, kinds, at, size []byte
}

const maxDWPColumns = 16

func (x *dwpIndex) parse(s section) error {
	if s.size() == 0 {
		return nil
	}
	return s.decode(0, s.size(), func(c *cursor.Cursor) error {
		x.version, x.columns, x.rows, x.slots = c.Fixed(4), c.Fixed(4), c.Fixed(4), c.Fixed(4)
		if x.version != 2 && x.version != 5 || x.columns > maxDWPColumns || x.rows > x.slots {
			return fault.Unreadable.Errorf("not an index of units")
		}
		x.ids, x.slotRows, x.kinds = c.Bytes(8*x.slots), c.Bytes(4*x.slots), c.Bytes(4*x.columns)
		x.at, x.size = c.Bytes(4*x.columns*x.rows), c.Bytes(4*x.columns*x.rows)
		return nil
	})
}

func cell(table []byte, index uint64, width int) uint64 {
	c := cursor.Cursor{Data: table, Pos: int(index) * width}
	return c.Fixed(width)
}

func (x *dwpIndex) find(id uint64) (row uint64, ok bool) {
	for probe := range x.slots {
		slot := (id + probe*(id>>32|1)) & (x.slots - 1)
		row := cell(x.slotRows, slot, 4)
		if row == 0 || row > x.rows {
			break
		}
		if cell(x.ids, slot, 8) == id {
			return row - 1, true
		}
	}
	return 0, false
}

// window narrows a file's sections to one row's parts of them.
func (x *dwpIndex) window(f *file, row uint64) *file {
	sections := map[uint64]*section{1: &f.info.section, 2: &f.types.section, 3: &f.abbrev, 4: &f.line, 5: &f.loc, 6: &f.strOffsets}
	if x.version == 5 {
		sections[5], sections[8] = &f.loclists, &f.rnglists
	}
	for _, s := range sections {
		s.windowed = true
	}
	for column := range x.columns {
		if s := sections[cell(x.kinds, column, 4)]; s != nil {
			s.base, s.span = cell(x.at, row*x.columns+column, 4), cell(x.size, row*x.columns+column, 4)
		}
	}
	return f
}
