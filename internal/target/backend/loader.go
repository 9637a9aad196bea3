package backend

import (
	"fmt"

	"github.com/tlv/tlv/internal/objfile/object"
)

// Loader knows which modules a target holds, and where each thread's TLS blocks are.
type Loader interface {
	// Modules lists the executable first, and the others in load order. A module that
	// stays loaded is the same *Module in every call.
	Modules() ([]*Module, error)
	// ThreadPointer returns the value that a thread's TLS is found from.
	ThreadPointer(tid int) (ThreadPointer, error)
	// Block returns the address of a thread's TLS block for a module. It fails with
	// fault.NotAllocated or fault.NotReady if the thread has none.
	Block(tid int, m *Module, trail *Trail) (uint64, error)
}

// ThreadPointer is a thread's pointer, and how far it can be trusted.
type ThreadPointer struct {
	Value uint64
	// Recovered means that the target did not record it, so it was found in memory.
	Recovered bool
	// Owner is the other thread whose TLS this one shares, after a raw clone; else 0.
	Owner int
	// Caveat, if set, is the note that each of the thread's thread-locals needs.
	Caveat string
}

// Module is one executable or library as loaded.
type Module struct {
	Path       string // as the target knows it
	BuildID    string // as the target's memory has it; empty if not known
	Bias       uint64 // added to the file's addresses
	Start, End uint64 // the addresses that it occupies
	Namespace  int    // the dlmopen namespace, 0 for most
	TLSSize    uint64 // the size of its block, 0 if it has none
	// Segments are the parts of that range that are its own, or nil if they are not known. Other mappings
	// can lie between them, and musl gives the rest of their pages to malloc.
	Segments []Region

	// Open returns the module's file, finding it on first use. It fails with
	// fault.MissingFile if there is none with the right build ID.
	Open func() (object.File, error)
}

// CLibrary answers what only a native process's C library and dynamic linker know.
type CLibrary interface {
	// Bind returns the function that a jump reaches, given its target and the word of memory that held it,
	// even if the dynamic linker has yet to fill in that word.
	Bind(target, slot uint64) (uint64, error)
	ThreadData
	// Emulated returns a thread's copy of the emulated thread-local whose control object
	// is at the process address control, in module m.
	Emulated(tid int, m *Module, control uint64, trail *Trail) (uint64, error)
	// CheckLoaded fails with fault.NotReady while a library is being loaded or unloaded, and with
	// fault.NoSymbol once it has gone. A file that is loaded again is another Module.
	CheckLoaded(m *Module) error
	// Errno returns the address of a thread's errno.
	Errno(tid int, trail *Trail) (uint64, error)
	// Binding returns the module whose definition m's code uses for a preemptible
	// symbol of m. That is m itself unless the symbol is interposed.
	Binding(m *Module, symbol object.Symbol) (*Module, error)
	// ControlBlock describes the C library's own records of a thread, for a diagram.
	ControlBlock(tid int) ([]Region, error)
	// BlockSlot returns, for a thread that has no block for a module, the address of a word
	// that it writes as it gets one. It may write that word for other reasons too.
	BlockSlot(tid int, m *Module) (uint64, bool)
	// Initializer returns the function that the dynamic linker calls first in a library.
	// The library's TLS is set up by then.
	Initializer(m *Module) (uint64, bool)
	// LoadEvent returns the function that the dynamic linker calls around each change
	// to the list of modules, or false in a static program.
	LoadEvent() (uint64, bool)
}

// Region is a named range of a target's memory.
type Region struct {
	Name       string
	Start, End uint64
}

// Trail records the steps to an address, for the explain command. A nil Trail
// records nothing.
type Trail struct{ Steps []Step }

// Step is one fact on the way to an address.
type Step struct {
	Label  string `json:"step"`
	Detail string `json:"detail"`
}

// Addf appends a step.
func (t *Trail) Addf(label, format string, args ...any) {
	if t != nil {
		t.Steps = append(t.Steps, Step{label, fmt.Sprintf(format, args...)})
	}
}
