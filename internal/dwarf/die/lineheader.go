package die

import (
	"debug/dwarf"
	"path"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// lineProgram is a line table whose header has been read. debug/dwarf's reader is not used
// because it needs the whole of the string sections, and the unit's entry from its own reader.
type lineProgram struct {
	encoding
	files             []string // by the numbers that entries and rows use
	instructionLength uint64
	defaultIsStmt     bool
	lineBase          int
	lineRange         byte
	opcodeBase        byte
	operandCounts     []byte
	code              []byte // see withCode

	section    *section // nil if the unit has no table
	offset     uint64
	headerSize int
}

// DeclFile returns the path of the file that declares the entry, or "". See [Entry.File].
func (e *Entry) DeclFile() string { return e.File(dwarf.AttrDeclFile) }

// File returns the path that an attribute such as DW_AT_call_file names, or "" if it is absent.
// If it cannot be read, File returns [Unreadable] and sets [Entry.Err].
func (e *Entry) File(attr dwarf.Attr) string {
	v, ok := e.value(attr)
	if !ok {
		return ""
	}
	program, err := v.unit.lineProgram()
	if !e.check(err) {
		return Unreadable
	}
	return program.file(v.number)
}

// Files returns the paths in the unit's line table, without decoding its rows.
func (u *Unit) Files() ([]string, error) {
	program, err := u.lineProgram()
	if err != nil {
		return nil, err
	}
	return program.files, nil
}

func (p *lineProgram) file(number uint64) string {
	if number >= uint64(len(p.files)) {
		return ""
	}
	return p.files[number]
}

func (u *Unit) lineProgram() (*lineProgram, error) {
	if u.skeleton != nil {
		return u.skeleton.lineProgram()
	}
	return u.program.get(func() (*lineProgram, error) {
		p := new(lineProgram)
		offset, ok := u.Root.value(dwarf.AttrStmtList)
		if !ok {
			return p, nil
		}
		p.section, p.offset, p.addressSize = &u.file.line, offset.number, u.addressSize
		const usualHeader = 8 << 10
		if err := p.section.decode(p.offset, usualHeader, func(c *cursor.Cursor) error { return p.parseHeader(c, u) }); err != nil {
			return nil, err
		}
		return p, nil
	})
}

// withCode returns a copy that has the code too, which the names of files do not need.
func (p lineProgram) withCode() (*lineProgram, error) {
	if p.section == nil {
		return &p, nil
	}
	c, _, err := p.section.contribution(p.offset)
	p.code = c.Data[min(p.headerSize, len(c.Data)):]
	return &p, err
}

func (p *lineProgram) parseHeader(whole *cursor.Cursor, u *Unit) error {
	var length uint64
	length, p.offsetSize = initialLength(whole)
	start := whole.Pos
	p.version = int(whole.Fixed(2))
	if p.version < 2 || p.version > 5 {
		return fault.Unsupported.Errorf("line table version %d is not one of 2 to 5", p.version)
	}
	if p.version >= 5 {
		whole.Bytes(2) // the sizes of addresses and segment selectors
	}
	c := &cursor.Cursor{Data: whole.Bytes(whole.Fixed(p.offsetSize))}
	p.headerSize = whole.Pos
	if whole.Failed() || uint64(whole.Pos-start) > length {
		return fault.Unreadable.Errorf("a line table is shorter than its header")
	}
	p.instructionLength = uint64(c.Byte())
	if p.version >= 4 {
		c.Byte() // operations per instruction, which only VLIW machines have
	}
	p.defaultIsStmt, p.lineBase, p.lineRange, p.opcodeBase = c.Byte() != 0, int(int8(c.Byte())), c.Byte(), c.Byte()
	p.operandCounts = c.Bytes(uint64(p.opcodeBase) - 1)
	if p.version < 5 {
		p.parseOldFiles(c, u.CompDir)
	} else if err := p.parseFiles(c, u); err != nil {
		return err
	}
	if c.Failed() || p.lineRange == 0 {
		return fault.Unreadable.Errorf("a line table's header is damaged")
	}
	return nil
}

func (p *lineProgram) parseOldFiles(c *cursor.Cursor, compDir string) {
	dirs := []string{compDir}
	for dir := c.CString(); len(dir) > 0; dir = c.CString() {
		dirs = append(dirs, resolve(dirs, 0, dir))
	}
	p.files = []string{""}
	for name := c.CString(); len(name) > 0; name = c.CString() {
		p.files = append(p.files, resolve(dirs, c.ULEB(), name))
		c.ULEB() // time
		c.ULEB() // size
	}
}

func (p *lineProgram) parseFiles(c *cursor.Cursor, u *Unit) error {
	var dirs []string
	err := p.parsePaths(c, u, func(_ uint64, name []byte) { dirs = append(dirs, resolve(dirs, 0, name)) })
	if err != nil {
		return err
	}
	return p.parsePaths(c, u, func(dir uint64, name []byte) { p.files = append(p.files, resolve(dirs, dir, name)) })
}

// The columns of a DWARF 5 table of paths that matter here.
const (
	columnPath      = 1
	columnDirectory = 2
)

func (p *lineProgram) parsePaths(c *cursor.Cursor, u *Unit, add func(dir uint64, name []byte)) (err error) {
	columns := make([][2]uint64, c.Byte())
	for i := range columns {
		columns[i] = [2]uint64{c.ULEB(), c.ULEB()}
	}
	count := c.ULEB()
	if count > uint64(len(c.Data)) {
		c.Fail(cursor.ErrShort)
	}
	for ; count > 0 && !c.Failed(); count-- {
		var dir uint64
		var name []byte
		for _, column := range columns {
			v := p.read(c, form(column[1]))
			v.unit = u
			if column[0] == columnDirectory {
				dir = v.number
			} else if column[0] == columnPath && !c.Failed() {
				name, err = v.text()
				if err != nil {
					return err
				}
			}
		}
		add(dir, name)
	}
	return nil
}

func resolve(dirs []string, dir uint64, name []byte) string {
	if path.IsAbs(string(name)) || dir >= uint64(len(dirs)) {
		return string(name)
	}
	return path.Join(dirs[dir], string(name))
}
