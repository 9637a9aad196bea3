package die

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/base/cursor"
)

// Row says which source line the code from Address up to the next row's belongs to.
type Row struct {
	Address      uint64
	File         string
	Line, Column int
	IsStmt       bool
	PrologueEnd  bool
	// EndSequence marks the address just after a run of code. Such a row describes none.
	EndSequence bool
}

// LineTable maps one unit's code to source lines.
type LineTable struct {
	// Files holds the paths by their DWARF numbers.
	Files []string
	// Rows is sorted by address, and omits code that the linker discarded.
	Rows []Row
}

// At returns the row that covers pc. Of several rows at one address, that is the last.
func (t *LineTable) At(pc uint64) (Row, bool) {
	i := sort.Search(len(t.Rows), func(i int) bool { return t.Rows[i].Address > pc }) - 1
	if i < 0 || t.Rows[i].EndSequence {
		return Row{}, false
	}
	return t.Rows[i], true
}

// Lines returns the unit's line table, which is empty if it has none.
func (u *Unit) Lines() (*LineTable, error) {
	return u.lines.get(func() (*LineTable, error) {
		index, err := u.sequences.get(u.findSequences)
		if err != nil {
			return nil, err
		}
		count := 0
		for _, s := range index.sequences {
			count += s.rows
		}
		table := &LineTable{Files: index.program.files, Rows: slices.Grow([]Row(nil), count)}
		for _, s := range index.sequences {
			table.Rows = slices.AppendSeq(table.Rows, index.program.rowsFrom(&s.start))
		}
		return table, nil
	})
}

// LineAt is like [LineTable.At], without building the table, which takes several times as long.
func (u *Unit) LineAt(pc uint64) (found Row, ok bool, err error) {
	index, err := u.sequences.get(u.findSequences)
	if err != nil {
		return Row{}, false, err
	}
	i := sort.Search(len(index.sequences), func(i int) bool { return index.sequences[i].low > pc }) - 1
	if i < 0 || pc >= index.sequences[i].high {
		return Row{}, false, nil
	}
	return index.rowAt(index.sequences[i], pc), true, nil
}

func (x *sequenceIndex) rowAt(s sequence, pc uint64) (found Row) {
	for row := range x.program.rowsFrom(&s.start) {
		if row.Address > pc {
			break
		}
		found = row
	}
	return found
}

// A sequenceIndex lists a line program's runs of rows by address, and only the first of any that overlap.
type sequenceIndex struct {
	program   *lineProgram
	sequences []sequence
	all       []sequence // with those that overlap
}

type sequence struct {
	low, high   uint64
	start, rows int
}

func (u *Unit) findSequences() (*sequenceIndex, error) {
	program, err := u.lineProgram()
	if err == nil {
		program, err = program.withCode()
	}
	if err != nil {
		return nil, err
	}
	var all []sequence
	for pos := 0; pos < len(program.code); {
		s, ended := sequence{start: pos}, false
		for row := range program.rowsFrom(&pos) {
			s.rows++
			if s.rows == 1 {
				s.low = row.Address
			}
			s.high, ended = row.Address, row.EndSequence
		}
		if pos < 0 {
			return nil, u.file.data.main.line.errorf(u.Root.number(dwarf.AttrStmtList), "a line table is cut short")
		}
		if ended && s.rows > 1 {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b sequence) int { return cmp.Compare(a.low, b.low) })
	var kept []sequence
	for _, s := range all {
		if len(kept) == 0 || kept[len(kept)-1].high <= s.low {
			kept = append(kept, s)
		}
	}
	return &sequenceIndex{program, kept, all}, nil
}

// rowsFrom yields the rows of the sequence at *pos, unless the linker discarded its code.
// It then moves *pos to the next sequence, or to -1 if the program is cut short.
func (p *lineProgram) rowsFrom(pos *int) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		m := lineMachine{lineProgram: p, Cursor: cursor.Cursor{Data: p.code, Pos: *pos}, discarded: true}
		m.row = Row{File: m.file(1), Line: 1, IsStmt: m.defaultIsStmt}
		for m.More() && !m.row.EndSequence {
			if m.step() {
				if !m.discarded && !yield(m.row) {
					return
				}
				m.row.PrologueEnd = false
			}
		}
		*pos = m.Pos
		if m.Failed() {
			*pos = -1
		}
	}
}

// The opcodes of a line program that change what a Row holds.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineSetColumn      = 5
	lineNegateStmt     = 6
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9
	lineSetPrologueEnd = 10

	lineEndSequence = 1
	lineSetAddress  = 2
)

type lineMachine struct {
	*lineProgram
	cursor.Cursor
	row                   Row
	hasAddress, discarded bool
}

func (m *lineMachine) advance(instructions uint64) {
	m.row.Address += instructions * m.instructionLength
}

// step runs one instruction, and reports whether it completes a row.
func (m *lineMachine) step() bool {
	opcode := m.Byte()
	if opcode >= m.opcodeBase {
		special := opcode - m.opcodeBase
		m.advance(uint64(special / m.lineRange))
		m.row.Line += m.lineBase + int(special%m.lineRange)
		return true
	}
	switch opcode {
	case lineExtended:
		m.extended(cursor.Cursor{Data: m.Bytes(m.ULEB())})
		return m.row.EndSequence
	case lineCopy:
		return true
	case lineAdvancePC:
		m.advance(m.ULEB())
	case lineAdvanceLine:
		m.row.Line += int(m.SLEB())
	case lineSetFile:
		m.row.File = m.file(m.ULEB())
	case lineSetColumn:
		m.row.Column = int(m.ULEB())
	case lineNegateStmt:
		m.row.IsStmt = !m.row.IsStmt
	case lineConstAddPC:
		m.advance(uint64((255 - m.opcodeBase) / m.lineRange))
	case lineFixedAdvancePC:
		m.row.Address += m.Fixed(2)
	case lineSetPrologueEnd:
		m.row.PrologueEnd = true
	default:
		for range m.operandCounts[opcode-1] {
			m.ULEB()
		}
	}
	return false
}

func (m *lineMachine) extended(c cursor.Cursor) {
	switch c.Byte() {
	case lineEndSequence:
		m.row.EndSequence = true
	case lineSetAddress:
		m.row.Address = c.Fixed(m.addressSize)
		if !m.hasAddress { // only the first address shows a tombstone: some linkers add offsets to the rest
			m.hasAddress, m.discarded = true, m.isTombstone(m.row.Address)
		}
	}
}
