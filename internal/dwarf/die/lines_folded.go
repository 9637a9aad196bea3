package die

import "slices"

// LinesAt returns the row that covers pc in each run of rows that has one. There are several
// where the linker folded functions of the unit, and LineAt gives only the first.
func (u *Unit) LinesAt(pc uint64) ([]Row, error) {
	index, err := u.sequences.get(u.findSequences)
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, s := range index.all {
		if s.low <= pc && pc < s.high {
			rows = append(rows, index.rowAt(s, pc))
		}
	}
	return rows, nil
}

// FoldedRows returns the rows that Lines leaves out, because an earlier run of rows has their addresses.
func (u *Unit) FoldedRows() ([]Row, error) {
	index, err := u.sequences.get(u.findSequences)
	if err != nil {
		return nil, err
	}
	var rows []Row
	kept := index.sequences
	for _, s := range index.all {
		if len(kept) > 0 && kept[0] == s {
			kept = kept[1:]
		} else {
			rows = slices.AppendSeq(rows, index.program.rowsFrom(&s.start))
		}
	}
	return rows, nil
}
