package elffile

import (
	"debug/elf"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
)

// DWARF implements object.File.
func (f *File) DWARF() (object.DWARF, error) {
	debug, err := f.fileWithDWARF(Download)
	if err != nil {
		return nil, err
	}
	return dwarf{program: f, file: debug}, nil
}

// dwarf is the debug sections that file holds for program.
type dwarf struct {
	program, file *File
	split         bool // whether file is a .dwo or .dwp
}

func (d dwarf) Path() string { return d.file.Path() }

// Section takes the names of a split file's sections with or without their suffix.
func (d dwarf) Section(name string) object.Section {
	if d.split && !strings.HasSuffix(name, ".dwo") && !strings.HasSuffix(name, "_index") {
		name += ".dwo"
	}
	return d.file.debugSection(name)
}

func (d dwarf) Store() object.Store {
	if store := d.file.store(); store != nil {
		return store
	}
	return object.NoStore{}
}

func (d dwarf) Supplement() (object.DWARF, error) {
	link, ok := d.file.supplementLink()
	if !ok {
		return nil, fault.MissingFile.Errorf("%s names no dwz file", d.Path())
	}
	return d.related(false, func(l Locator) (*File, error) { return l.Supplement(d.file, link) })
}

func (d dwarf) Package() (object.DWARF, error) {
	return d.related(true, func(l Locator) (*File, error) { return l.Package(d.program, d.file) })
}

func (d dwarf) Split(name, compDir string) (object.DWARF, error) {
	return d.related(true, func(l Locator) (*File, error) { return l.Split(d.program, name, compDir) })
}

func (d dwarf) related(split bool, find func(Locator) (*File, error)) (object.DWARF, error) {
	if d.program.options.Locator == nil {
		return nil, fault.MissingFile.Errorf("%s was opened without the files that it refers to", d.Path())
	}
	file, err := find(d.program.options.Locator)
	if err != nil {
		return nil, err
	}
	return dwarf{program: d.program, file: file, split: split}, nil
}

// debugName returns the usual name of a debug section that has content.
func debugName(s Section) (string, bool) {
	if s.Type == elf.SHT_NOBITS || s.Size == 0 || s.Flags&elf.SHF_ALLOC != 0 {
		return "", false
	}
	if rest, ok := strings.CutPrefix(s.Name, ".zdebug_"); ok {
		return ".debug_" + rest, true
	}
	return s.Name, strings.HasPrefix(s.Name, ".debug_") || s.Name == ".gdb_index"
}

// debugSection returns nil if there is no such section. If there is one but it is
// unusable, reading it gives the reason.
func (f *File) debugSection(name string) object.Section {
	store := f.store()
	f.mu.Lock()
	defer f.mu.Unlock()
	if section, ok := f.contents[name]; ok || f.closed {
		return section
	}
	var parts []int
	for i, s := range f.sections {
		if usual, ok := debugName(s); ok && usual == name {
			parts = append(parts, i)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	section, err := f.loadSection(name, parts, store)
	if err != nil {
		section = broken{size: f.sections[parts[0]].Size, err: err}
	}
	if f.contents == nil {
		f.contents = map[string]object.Section{}
	}
	f.contents[name] = section
	return section
}

// broken is a section that cannot be read.
type broken struct {
	size uint64
	err  error
}

func (b broken) Size() uint64                      { return b.size }
func (b broken) Slice(_, _ uint64) ([]byte, error) { return nil, b.err }
func (b broken) CString(uint64) ([]byte, error)    { return nil, b.err }
func (broken) Release(_, _ uint64)                 {}
