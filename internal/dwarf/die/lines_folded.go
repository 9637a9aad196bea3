package die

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
