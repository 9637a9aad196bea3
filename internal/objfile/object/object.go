// Package object says what tlv needs from an executable or library, whatever its format.
// Addresses here are the file's own: add the module's load bias to get a process's.
package object

import (
	"bytes"
	"io"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

// File is an executable, a library or a relocatable object, joined with its separate
// debug file if it has one. Its parts are read on first use.
type File interface {
	Path() string
	Arch() *machine.Arch
	// BuildID is in hexadecimal, and empty if the file has none.
	BuildID() string
	// TLS returns nil if the file has no thread-local block.
	TLS() *TLS
	// ReadImage fills buf with what is at addr before the program runs.
	ReadImage(addr uint64, buf []byte) error
	Symbols() Symbols
	// DebugPath returns the file that holds the DWARF, or "" if none is available. It is cheap.
	DebugPath() string
	// DWARF fails with fault.MissingFile if there is no debug information.
	DWARF() (DWARF, error)
	// Standardize rewrites a static variable's DWARF location, whose indexed operands are
	// already resolved, so that DW_OP_addr means an address in this file and a TLS opcode
	// means an offset into its block. ELF locations already do.
	Standardize(location []byte) ([]byte, error)
}

// TLS describes the block that each thread gets for one module.
type TLS struct {
	Addr  uint64 // of the initial image
	Image []byte // the start of a new block; zeros follow it
	Size  uint64
	Align uint64
	// ImageUnknown means that only a debug file is available: Image is empty, yet a new
	// block need not be zeros.
	ImageUnknown bool
}

// DWARF is one file's debug sections, and the way to the files that they refer to.
type DWARF interface {
	Path() string
	// Section returns a section such as ".debug_info", inflated and relocated, or nil.
	Section(name string) Section
	// Supplement opens the file that dwz moved shared entries to.
	Supplement() (DWARF, error)
	// Package opens the .dwp file that holds all split units.
	Package() (DWARF, error)
	// Split opens the .dwo file that a skeleton unit names.
	Split(name, compDir string) (DWARF, error)
	// Store keeps what was derived from these sections.
	Store() Store
}

// Store keeps derived data between runs. It may forget anything at any time.
type Store interface {
	// Load returns nil if nothing is stored under name. Reading damaged data fails.
	Load(name string) Section
	Save(name string, data []byte)
}

// NoStore is a Store that keeps nothing.
type NoStore struct{}

// Load finds nothing.
func (NoStore) Load(string) Section { return nil }

// Save drops the data.
func (NoStore) Save(string, []byte) {}

// Fact is something about a file that only its own format can tell. A File that has any
// offers them through a method Facts() []Fact.
type Fact struct {
	Key, Value string
	// Problem marks a fact that describes a defect of the file.
	Problem bool
}

// Section is a run of bytes that may be produced on demand: a read can wait for
// inflating to reach it. It is safe for concurrent use.
type Section interface {
	Size() uint64
	// Slice returns n bytes at off. They are read-only and valid until the file is closed.
	Slice(off, n uint64) ([]byte, error)
	// CString returns the bytes from off up to the next NUL.
	CString(off uint64) ([]byte, error)
	// Release hints that a range will not be read again soon. Its slices stay valid.
	Release(off, n uint64)
}

// Streamer is a Section that keeps whatever is sliced from it, and is too large to keep whole.
// A reader of all of it should take a stream.
type Streamer interface {
	// Stream reads from off to the end, and keeps nothing. Close it before the file.
	Stream(off uint64) io.ReadCloser
}

// Bytes is a Section that is already in memory.
type Bytes []byte

// Size implements Section.
func (b Bytes) Size() uint64 { return uint64(len(b)) }

// Slice implements Section.
func (b Bytes) Slice(off, n uint64) ([]byte, error) {
	if off > b.Size() || n > b.Size()-off {
		return nil, fault.Unreadable.Errorf("%d bytes at %#x lie outside a section of %d bytes", n, off, len(b))
	}
	return b[off : off+n : off+n], nil
}

// CString implements Section.
func (b Bytes) CString(off uint64) ([]byte, error) {
	if off < b.Size() {
		if n := bytes.IndexByte(b[off:], 0); n >= 0 {
			return b.Slice(off, uint64(n))
		}
	}
	return nil, fault.Unreadable.Errorf("no string at %#x in a section of %d bytes", off, len(b))
}

// Release implements Section.
func (Bytes) Release(_, _ uint64) {}

// Symbols is a file's fullest symbol table. It lists defined symbols only, each once.
type Symbols interface {
	// ThreadLocals returns the symbols of kind ThreadLocal and Emulated.
	ThreadLocals() []Symbol
	// Named returns the symbols with exactly this name.
	Named(name string) []Symbol
	// Mentioning returns the symbols whose names contain text.
	Mentioning(text string) []Symbol
	// At returns the Function or Data symbol that covers addr.
	At(addr uint64) (Symbol, bool)
	// AllAt returns the symbol that At does, followed by the others of the same address and size.
	AllAt(addr uint64) []Symbol
	// CodeOfGroup returns the addresses of a group's local functions and code markers.
	CodeOfGroup(group int) []uint64
	// HasLocals reports whether the table lists statics too, or only exported names.
	HasLocals() bool
}

// VariableSymbols is a shortcut that Symbols may offer.
type VariableSymbols interface {
	// VariablesMentioning is Mentioning without functions, vtables and type information.
	VariablesMentioning(text string) []Symbol
}

// SymbolKind says what a symbol's Value means.
type SymbolKind uint8

// The kinds of symbol.
const (
	Function    SymbolKind = iota // Value is an address
	Data                          // Value is an address
	ThreadLocal                   // Value is an offset into the module's TLS block
	Emulated                      // Value is the address of an emulated-TLS control object
)

// Symbol is one entry of a symbol table.
type Symbol struct {
	// Name has no version suffix. For an Emulated symbol, Name and Size are those of the
	// variable: the prefix "__emutls_v." is dropped.
	Name  string
	Value uint64
	Size  uint64
	// Unsized means that the table gives no size, as is common in assembly. Size then reaches to the next symbol,
	// or is 0 if that cannot be told.
	Unsized bool
	Kind    SymbolKind
	Local   bool
	// Preemptible means that another module's definition may be used in its place.
	Preemptible bool
	// Indirect marks an ifunc: Value is the address of the code that chooses the function.
	Indirect bool
	// Group numbers, from 1, the named STT_FILE symbol that a local symbol follows, and
	// File is that name. Group is 0 for all other symbols.
	Group int
	File  string
}

// Folding says whether a linker can give identical functions of different units one address.
type Folding uint8

// The kinds of linker.
const (
	NeverFolds          Folding = iota // GNU ld
	Folds                              // lld and mold
	FoldsAndDropsLocals                // gold, which keeps no symbol for a static function that it folds away
)

// Linked is a File that knows its linker.
type Linked interface{ Folding() Folding }
