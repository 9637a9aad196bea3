// Package object says what tlv needs from an executable or library, whatever its format.
// Addresses here are the file's own: add the module's load bias to get a process's.
package object

import "github.com/tlv/tlv/internal/machine"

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
