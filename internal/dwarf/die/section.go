package die

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
)

// file is the sections that a unit's entries refer to. In a package, each unit has a file
// of its own, made of windows on the package's sections.
type file struct {
	data        *Data
	info, types *unitSection
	split       bool

	abbrev, str, lineStr, strOffsets, addr section
	ranges, rnglists, loc, loclists, line  section
}

func newFile(d *Data, source object.DWARF, suffix string, info, types Ref) *file {
	named := func(name string) section { return newSection(source, ".debug_"+name+suffix) }
	f := &file{
		data: d, split: suffix != "",
		abbrev: named("abbrev"), str: named("str"), lineStr: named("line_str"),
		strOffsets: named("str_offsets"), addr: named("addr"), line: named("line"),
		ranges: named("ranges"), rnglists: named("rnglists"), loc: named("loc"), loclists: named("loclists"),
	}
	f.info = &unitSection{section: named("info"), file: f, origin: info}
	f.types = &unitSection{section: named("types"), file: f, origin: types}
	return f
}

// section is a debug section, or a window on one, whose errors say where they arose.
// One that is absent is empty.
type section struct {
	name, path string
	open       func() object.Section
	windowed   bool
	base, span uint64
}

func newSection(source object.DWARF, name string) section {
	return section{name: name, path: source.Path(), open: sync.OnceValue(func() object.Section {
		if s := source.Section(name); s != nil {
			return s
		}
		return object.Bytes(nil)
	})}
}

func (s *section) size() uint64 {
	if s.windowed {
		return s.span
	}
	return s.open().Size()
}

func (s *section) errorf(offset uint64, format string, args ...any) error {
	return s.wrap(offset, fault.Unreadable.Errorf(format, args...))
}

func (s *section) wrap(offset uint64, err error) error {
	return fmt.Errorf("%s: %s+%#x: %w", s.path, s.name, s.base+offset, err)
}

func (s *section) slice(offset, n uint64) ([]byte, error) {
	if size := s.size(); offset > size || n > size-offset {
		return nil, s.errorf(offset, "%d bytes do not fit in a section of %d", n, size)
	}
	data, err := s.open().Slice(s.base+offset, n)
	if err != nil {
		return nil, s.wrap(offset, err)
	}
	return data, nil
}

func (s *section) cstring(offset uint64) ([]byte, error) {
	text, err := s.open().CString(offset)
	if err != nil {
		return nil, s.wrap(offset, err)
	}
	return text, nil
}

// element reads one number of a table that starts at base.
func (s *section) element(base, index uint64, width int) (uint64, error) {
	if base > s.size() || index > s.size() {
		return 0, s.errorf(base, "index %d lies outside the section", index)
	}
	data, err := s.slice(base+index*uint64(width), uint64(width))
	return cursor.LittleEndian(data), err
}

// decode runs parse on something whose length is known only once it has been parsed. It
// starts again with a larger window whenever parse runs off the end of the last one.
func (s *section) decode(offset, window uint64, parse func(*cursor.Cursor) error) error {
	if offset >= s.size() {
		return s.errorf(offset, "the section has only %d bytes", s.size())
	}
	for rest := s.size() - offset; ; window *= 4 {
		data, err := s.slice(offset, min(window, rest))
		if err != nil {
			return err
		}
		c := cursor.Cursor{Data: data}
		err = parse(&c)
		switch {
		case !c.Failed() && err == nil:
			return nil
		case !errors.Is(c.Cause(), cursor.ErrShort):
			return s.wrap(offset, cmp.Or(c.Cause(), err))
		case window >= rest:
			return s.errorf(offset, "the data runs past the end of the section")
		}
	}
}

// contribution returns the bytes of something that starts with its length, and a cursor
// just past that length.
func (s *section) contribution(offset uint64) (c cursor.Cursor, offsetSize int, err error) {
	var length uint64
	err = s.decode(offset, 12, func(head *cursor.Cursor) error {
		length, offsetSize = initialLength(head)
		c.Pos = head.Pos
		return nil
	})
	if err == nil {
		c.Data, err = s.slice(offset, min(length, s.size())+uint64(c.Pos))
	}
	return c, offsetSize, err
}

// initialLength reads the length that starts a unit, which also tells 32-bit DWARF from 64-bit.
func initialLength(c *cursor.Cursor) (length uint64, offsetSize int) {
	length = c.Fixed(4)
	if length == 0xffffffff {
		return c.Fixed(8), 8
	}
	return length, 4
}
