package die

import (
	"debug/dwarf"
	"iter"
)

// Units yields every unit that describes this program, in an order that is the same in each
// run: the main file's, with split units in place of skeletons, each after the supplement's
// units that it is the first to import. A unit that cannot be read yields an error, and the
// sequence goes on if it can.
func (d *Data) Units() iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		d.walk(d.main.info.unitsFrom(0), yield)
	}
}

// walk takes the units of the main file's .debug_info from its caller.
func (d *Data) walk(info iter.Seq2[*Unit, error], yield func(*Unit, error) bool) {
	w := unitWalk{data: d, yield: yield, imported: map[*Unit]bool{}}
	if w.section(info) && w.section(d.main.types.unitsFrom(0)) && w.sawSplit {
		w.packagedTypes()
	}
}

func (s *unitSection) unitsFrom(offset uint64) iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		for p, err := range s.all() {
			if err != nil {
				yield(nil, err)
			} else if p.Start >= offset && !yield(s.unitAt(p.Start)) {
				return
			}
		}
	}
}

// unitWalk's methods return false once yield has.
type unitWalk struct {
	data     *Data
	yield    func(*Unit, error) bool
	imported map[*Unit]bool
	sawSplit bool
}

func (w *unitWalk) section(units iter.Seq2[*Unit, error]) bool {
	for unit, err := range units {
		if err == nil {
			unit, err = unit.resolveSplit()
		}
		if err != nil {
			if !w.yield(nil, err) {
				return false
			}
		} else if !w.imports(unit) || !w.yield(unit, nil) || !w.splitTypes(unit) {
			return false
		}
	}
	return true
}

func (w *unitWalk) imports(importer *Unit) bool {
	for queue := []*Unit{importer}; len(queue) > 0; queue = queue[1:] {
		units, err := queue[0].imports()
		if err != nil && !w.yield(nil, err) {
			return false
		}
		for _, unit := range units {
			if unit.file == w.data.main || w.imported[unit] {
				continue
			}
			w.imported[unit] = true
			queue = append(queue, unit)
			if !w.yield(unit, nil) {
				return false
			}
		}
	}
	return true
}

// splitTypes yields the type units that share a .dwo file with unit.
func (w *unitWalk) splitTypes(unit *Unit) bool {
	if unit.skeleton == nil {
		return true
	}
	w.sawSplit = true
	return w.typeUnits(unit.file.info) && w.typeUnits(unit.file.types)
}

func (w *unitWalk) typeUnits(s *unitSection) bool {
	for p, err := range s.all() {
		if err != nil {
			return w.yield(nil, err)
		}
		if p.Signature != 0 && !w.yield(s.unitAt(p.Start)) {
			return false
		}
	}
	return true
}

func (w *unitWalk) packagedTypes() {
	p, err := w.data.openDWP()
	if err != nil {
		return // the split units came from .dwo files
	}
	for row := range p.types.rows {
		units, err := w.data.packagedTypeUnits(row)
		if err != nil {
			w.yield(nil, err)
			return
		}
		if !w.typeUnits(units) {
			return
		}
	}
}

// imports returns the units that this one imports. dwz lists them before any other entry.
func (u *Unit) imports() ([]*Unit, error) {
	var units []*Unit
	for child, err := range u.Root.Children() {
		if err != nil || child.Tag != dwarf.TagImportedUnit {
			return units, err
		}
		root, err := child.Follow(dwarf.AttrImport)
		if err != nil {
			return units, err
		}
		if root != nil {
			units = append(units, root.Unit)
		}
	}
	return units, nil
}

// Importers yields the compilation units that a partial unit's entries belong to, whether
// they import it directly or through others. An error ends the sequence.
func (u *Unit) Importers() iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		info := u.file.data.main.info
		importsUnit := map[*Unit]bool{u: true}
		for p, err := range info.all() {
			var unit *Unit
			if err == nil {
				unit, err = info.unitAt(p.Start)
			}
			if err == nil && !unit.IsPartial() {
				err = unit.markImporters(importsUnit, 0)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !unit.IsPartial() && importsUnit[unit] && !yield(unit, nil) {
				return
			}
		}
	}
}

// markImporters records whether u imports any unit that is marked.
func (u *Unit) markImporters(marked map[*Unit]bool, depth int) error {
	if _, known := marked[u]; known {
		return nil
	}
	if depth > maxDepth {
		return u.errorf(0, "imports are nested more than %d deep", maxDepth)
	}
	marked[u] = false
	units, err := u.imports()
	for _, unit := range units {
		if err := unit.markImporters(marked, depth+1); err != nil {
			return err
		}
		marked[u] = marked[u] || marked[unit]
	}
	return err
}
