package elffile

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// Reach says where to search for a file.
type Reach int

// The places to search.
const (
	OnDisk   Reach = iota // this machine alone
	Download              // debuginfod servers too
)

// Locator finds the files that belong with another, and owns them. Its errors for
// files that it cannot find carry fault.MissingFile.
type Locator interface {
	DebugFile(program *File, reach Reach) (*File, error)
	// Supplement finds the file that link, which is debug's, refers to.
	Supplement(debug *File, link SupplementLink) (*File, error)
	// Package finds the .dwp file of a program whose DWARF is in debug.
	Package(program, debug *File) (*File, error)
	Split(program *File, name, compDir string) (*File, error)
}

// DebugLink is the content of .gnu_debuglink.
type DebugLink struct {
	Name string
	CRC  uint32 // IEEE, of the whole debug file
}

// DebugLink returns the name of the file's separate debug file, if it records one.
func (f *File) DebugLink() (DebugLink, bool) {
	s, _ := f.Section(".gnu_debuglink")
	name := stringAt(s.Data, 0)
	crc, ok := within(s.Data, alignUp(uint64(len(name))+1, 4), 4)
	if !ok || len(name) == 0 {
		return DebugLink{}, false
	}
	return DebugLink{Name: string(name), CRC: binary.LittleEndian.Uint32(crc)}, true
}

// SupplementLink names the file that dwz moved shared entries to.
type SupplementLink struct {
	Name string
	ID   string // the SupplementID of that file
}

func (f *File) supplementLink() (SupplementLink, bool) {
	if s, ok := f.Section(".gnu_debugaltlink"); ok {
		name := stringAt(s.Data, 0)
		return SupplementLink{Name: string(name), ID: hex.EncodeToString(s.Data[min(len(name)+1, len(s.Data)):])}, true
	}
	link, isSupplement, ok := f.debugSup()
	return link, ok && !isSupplement
}

// SupplementID returns what links to this file call it: DWARF 5's checksum, or else its build ID.
func (f *File) SupplementID() string {
	if link, isSupplement, ok := f.debugSup(); ok && isSupplement {
		return link.ID
	}
	return f.buildID
}

// debugSup decodes .debug_sup: a version, a flag, a file name, and a checksum with its length.
func (f *File) debugSup() (link SupplementLink, isSupplement, ok bool) {
	const maxSize = 1 << 16
	section := f.debugSection(".debug_sup")
	if section == nil || section.Size() > maxSize {
		return link, false, false
	}
	data, err := section.Slice(0, section.Size())
	c := cursor.Cursor{Data: data}
	_, flag, name, checksum := c.Fixed(2), c.Byte(), c.CString(), c.Bytes(c.ULEB())
	return SupplementLink{Name: string(name), ID: hex.EncodeToString(checksum)}, flag != 0, err == nil && !c.Failed()
}

// HasOwnDWARF reports whether debug information is in this very file.
func (f *File) HasOwnDWARF() bool {
	for _, s := range f.sections {
		if name, ok := debugName(s); ok && (name == ".debug_info" || name == ".debug_info.dwo") {
			return true
		}
	}
	return false
}

// DebugPath returns the path of the file that holds this one's DWARF, which may be its own,
// or "" if none is on this machine. It neither inflates nor downloads anything.
func (f *File) DebugPath() string {
	if debug, err := f.fileWithDWARF(OnDisk); err == nil {
		return debug.Path()
	}
	return ""
}

func (f *File) fileWithDWARF(reach Reach) (*File, error) {
	if f.HasOwnDWARF() {
		return f, nil
	}
	debug, err := f.findDebugFile(reach)
	if err == nil && !debug.HasOwnDWARF() {
		return nil, fault.MissingFile.Errorf("%s has symbols but no debug information: build %s with -g", debug.Path(), f.Path())
	}
	return debug, err
}

func (f *File) findDebugFile(reach Reach) (*File, error) {
	if f.options.Locator == nil {
		return nil, fault.MissingFile.Errorf("%s has no debug information", f.Path())
	}
	f.search.Lock()
	defer f.search.Unlock()
	var err error
	if f.debugFile == nil {
		f.debugFile, err = f.options.Locator.DebugFile(f, reach)
	}
	return f.debugFile, err
}
