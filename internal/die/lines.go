package die

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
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
		program, err := u.lineProgram()
		if err != nil {
			return nil, err
		}
		m := lineMachine{lineProgram: program, cursor: cursor{data: program.code}}
		for m.reset(); m.more(); {
			m.step()
		}
		if m.short {
			return nil, u.file.data.main.line.errorf(u.Root.number(dwarf.AttrStmtList), "a line table is cut short")
		}
		return &LineTable{Files: program.files, Rows: joinSequences(m.sequences)}, nil
	})
}

// joinSequences sorts runs of rows by address, and keeps the first of any that overlap.
func joinSequences(sequences [][]Row) []Row {
	slices.SortStableFunc(sequences, func(a, b []Row) int { return cmp.Compare(a[0].Address, b[0].Address) })
	count := 0
	for _, sequence := range sequences {
		count += len(sequence)
	}
	rows := slices.Grow([]Row(nil), count)
	for _, sequence := range sequences {
		if len(rows) == 0 || rows[len(rows)-1].Address <= sequence[0].Address {
			rows = append(rows, sequence...)
		}
	}
	return rows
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
	cursor
	row               Row
	placed, discarded bool
	sequence          []Row
	sequences         [][]Row
}

func (m *lineMachine) reset() {
	m.row = Row{File: m.file(1), Line: 1, IsStmt: m.defaultIsStmt}
	m.sequence, m.placed, m.discarded = m.sequence[:0], false, true
}

func (m *lineMachine) emit() {
	if !m.discarded {
		m.sequence = append(m.sequence, m.row)
	}
	m.row.PrologueEnd = false
}

func (m *lineMachine) advance(instructions uint64) {
	m.row.Address += instructions * m.instructionLength
}

func (m *lineMachine) step() {
	opcode := m.byte()
	if opcode >= m.opcodeBase {
		special := opcode - m.opcodeBase
		m.advance(uint64(special / m.lineRange))
		m.row.Line += m.lineBase + int(special%m.lineRange)
		m.emit()
		return
	}
	switch opcode {
	case lineExtended:
		m.extended(cursor{data: m.bytes(m.uleb())})
	case lineCopy:
		m.emit()
	case lineAdvancePC:
		m.advance(m.uleb())
	case lineAdvanceLine:
		m.row.Line += int(m.sleb())
	case lineSetFile:
		m.row.File = m.file(m.uleb())
	case lineSetColumn:
		m.row.Column = int(m.uleb())
	case lineNegateStmt:
		m.row.IsStmt = !m.row.IsStmt
	case lineConstAddPC:
		m.advance(uint64((255 - m.opcodeBase) / m.lineRange))
	case lineFixedAdvancePC:
		m.row.Address += m.uint(2)
	case lineSetPrologueEnd:
		m.row.PrologueEnd = true
	default:
		for range m.operandCounts[opcode-1] {
			m.uleb()
		}
	}
}

func (m *lineMachine) extended(c cursor) {
	switch c.byte() {
	case lineEndSequence:
		m.row.EndSequence = true
		if m.emit(); len(m.sequence) > 1 {
			m.sequences = append(m.sequences, slices.Clone(m.sequence))
		}
		m.reset()
	case lineSetAddress:
		m.row.Address = c.uint(m.addressSize)
		if !m.placed { // only the first address shows a tombstone: some linkers add offsets to the rest
			m.placed, m.discarded = true, m.isTombstone(m.row.Address)
		}
	}
}
