// Package wasmfile reads linked wasm32 modules: their DWARF, their thread-local block, and
// the way in which their threads find it.
package wasmfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
)

// maxFileSize is the most that the format's 32-bit sizes make sensible.
const maxFileSize = 4 << 30

// Options says where files that a module refers to may be. Every field may be left out.
type Options struct {
	// Dir is the folder that the module came from.
	Dir       string
	DebugDirs []string
	Sysroot   string
	Monitor   *monitor.Monitor
}

// File is a module. It implements object.File.
type File struct {
	Layout

	*module
	options Options
	debug   *module // nil if there is no DWARF
	noDebug error
	split   bool // whether the DWARF has units in .dwo files
}

// Is reports whether a file starts as WebAssembly does.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, len(wasmbin.Magic))
	_, err = io.ReadFull(file, magic)
	return err == nil && string(magic) == wasmbin.Magic
}

// Open reads the module in a file.
func Open(path string, options Options) (*File, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	options.Dir = filepath.Dir(path)
	return Parse(path, data, options)
}

func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, fault.MissingFile.Errorf("%w", err)
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		return nil, fault.Unreadable.Errorf("%s is not a regular file of at most %d bytes", path, int64(maxFileSize))
	}
	return os.ReadFile(path)
}

// Parse reads a module that is called path, and joins it with its debug file.
func Parse(path string, data []byte, options Options) (*File, error) {
	m, err := parseModule(path, data)
	switch {
	case err != nil:
		return nil, err
	case m.custom("core") != nil:
		return nil, fault.Syntax.Errorf("%s is a coredump, not a module; open it with `tlv core MODULE %[1]s`", path)
	case m.custom("linking") != nil && m.memoryName == "__linear_memory":
		return nil, fault.Unsupported.Errorf("%s is a WebAssembly object file, which is unsupported: link it first", path)
	}
	f := &File{module: m, options: options}
	f.findDebug()
	if m.custom("name") == nil && f.debug != nil {
		m.readNames(f.debug.custom("name"))
	}
	f.Layout = m.layout()
	return f, nil
}

// Path implements object.File.
func (f *File) Path() string { return f.path }

// Arch implements object.File.
func (f *File) Arch() *machine.Arch { return machine.Wasm32 }

// BuildID implements object.File.
func (m *module) BuildID() string {
	return hex.EncodeToString(wasmbin.NewCursor(m.custom("build_id")).Block())
}

// Fingerprint identifies the module's code and data. Stripping does not change it.
func (f *File) Fingerprint() string {
	hash := sha256.New()
	for _, s := range f.sections {
		if s.ID != wasmbin.CustomSection {
			fmt.Fprintln(hash, s.ID, len(s.Body))
			hash.Write(s.Body)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// TLS implements object.File. The image has no address, since a thread uses that copy.
func (f *File) TLS() *object.TLS { return f.block }

// ReadImage implements object.File.
func (f *File) ReadImage(addr uint64, buf []byte) error {
	for _, s := range f.segments {
		offset := addr - uint64(s.Address.Value)
		if size := uint64(len(s.Data)); s.Address.Known && offset <= size && uint64(len(buf)) <= size-offset {
			copy(buf, s.Data[offset:])
			return nil
		}
	}
	return fault.Unreadable.Errorf("%s has no data at %#x", f.path, addr)
}

// Constants returns the address and contents of the read-only data, if the module names any.
func (f *File) Constants() (uint64, []byte) {
	if i, ok := f.segmentNames[".rodata"]; ok && f.segments[i].Address.Known {
		return uint64(f.segments[i].Address.Value), f.segments[i].Data
	}
	return 0, nil
}

// DataRange returns the addresses that the data segments occupy.
func (f *File) DataRange() (start, end uint64) {
	for _, s := range f.segments {
		if address := uint64(s.Address.Value); s.Address.Known {
			if end == 0 || address < start {
				start = address
			}
			end = max(end, address+uint64(len(s.Data)))
		}
	}
	return start, end
}

// Globals lists the globals by index.
func (f *File) Globals() []wasmbin.Global { return f.globals }

// Memory describes the first memory.
func (f *File) Memory() wasmbin.Limits {
	if len(f.memories) == 0 {
		return wasmbin.Limits{}
	}
	return f.memories[0]
}

// FunctionAt returns the function that an offset in the file belongs to, and the offset in it.
func (f *File) FunctionAt(offset int) (index, within uint32, ok bool) {
	i, found := slices.BinarySearchFunc(f.functions, offset, func(fn function, offset int) int { return fn.offset - offset })
	if !found {
		i--
	}
	if i < 0 || offset-f.functions[i].offset >= len(f.functions[i].body) {
		return 0, 0, false
	}
	return uint32(len(f.importedFunctions) + i), uint32(offset - f.functions[i].offset), true
}

// Position is the reverse of FunctionAt. It also gives the address that DWARF has for that place.
func (f *File) Position(index, within uint32) (inFile, inCode uint64, ok bool) {
	fn := f.defined(index)
	if fn == nil || int(within) >= len(fn.body) {
		return 0, 0, false
	}
	inFile = uint64(fn.offset) + uint64(within)
	return inFile, inFile - uint64(f.codeOffset), true
}

// FunctionName returns a function's entry in the name section, or else what runtimes call it.
func (f *File) FunctionName(index uint32) string {
	if fn := f.defined(index); fn != nil && fn.name != "" {
		return fn.name
	}
	return fmt.Sprintf("wasm-function[%d]", index)
}

// Symbols implements object.File. A linked module keeps no symbols for its variables.
func (f *File) Symbols() object.Symbols { return noSymbols{} }

type noSymbols struct{}

func (noSymbols) ThreadLocals() []object.Symbol     { return nil }
func (noSymbols) Named(string) []object.Symbol      { return nil }
func (noSymbols) Mentioning(string) []object.Symbol { return nil }
func (noSymbols) At(uint64) (object.Symbol, bool)   { return object.Symbol{}, false }
func (noSymbols) AllAt(uint64) []object.Symbol      { return nil }
func (noSymbols) CodeOfGroup(int) []uint64          { return nil }
func (noSymbols) HasLocals() bool                   { return false }
