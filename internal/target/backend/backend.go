// Package backend says what the debugger needs from a target. The packages below it
// supply that for live processes, cores and WebAssembly.
package backend

import (
	"cmp"
	"context"
	"io"

	"github.com/tlv/tlv/internal/machine"
)

// Target is an open back end. The fields after Loader are abilities that only some
// targets have, and are nil in the others.
type Target struct {
	Process
	Loader

	CLibrary  CLibrary
	Registers RegisterReader
	Calls     CallLister
	Writer    MemoryWriter
	Pauser    Pauser
	Runner    Runner
	Dumper    Dumper
	Space     AddressSpace
	// Auxv returns the auxiliary vector, by AT_ number. A target that has Registers has it.
	Auxv func() (map[uint64]uint64, error)
	// HostPath returns where a file of the target's is on this machine.
	HostPath func(path string) string
	// Nonblocking means a live process that is never stopped: whatever needs that fails with NeedsStop.
	Nonblocking bool
}

// Memory reads a target's address space.
type Memory interface {
	// ReadMemory fills all of buf, or fails with fault.Unreadable. Like the processor, it ignores the address's tag.
	ReadMemory(addr uint64, buf []byte) error
}

// Process is a target's memory and threads.
type Process interface {
	Memory
	Arch() *machine.Arch
	// Threads lists the main thread first, and the others by id.
	Threads() ([]Thread, error)
	// Close releases the target. A process that was attached to keeps running.
	Close() error
}

// Thread identifies one thread.
type Thread struct {
	ID     int
	Name   string // empty if the target records none
	Signal int    // the signal that this thread crashed with, or 0
	Note   string // a remark for the user, such as "inferred"
	// InnerID is the id in the thread's own PID namespace. It is 0 outside a container.
	InnerID int
	// SignalInfo describes Signal.
	SignalInfo SignalInfo
}

// OwnID returns the id that the thread itself gets from gettid, and writes to its logs.
func (t Thread) OwnID() int { return cmp.Or(t.InnerID, t.ID) }

// CallLister gives the stacks of a target whose runtime keeps them, so that there is nothing to unwind.
type CallLister interface {
	// Calls lists a thread's calls in the main module, innermost first.
	Calls(tid int) ([]Call, error)
}

// Call is one frame that a runtime reports.
type Call struct {
	PC       uint64 // as the runtime's own traces show it
	Code     uint64 // the same place, as debug information counts
	Function string // for code that has no debug information
}

// AddressSpace says where a target has memory.
type AddressSpace interface {
	// Mappings lists the address space in ascending order.
	Mappings() ([]Mapping, error)
	// Populated returns the parts of a mapping that may hold something other than zeros or its file's
	// own bytes, in ascending order. Reading them does not make a process grow.
	Populated(Mapping) ([]Region, error)
}

// RegisterReader reads the registers of threads.
type RegisterReader interface {
	Registers(tid int) (*machine.Registers, error)
}

// InnermostReader is a RegisterReader that has a cheaper way for a caller that will not unwind.
type InnermostReader interface {
	InnermostRegisters(tid int) (*machine.Registers, error)
}

// MemoryWriter changes a live target's memory.
type MemoryWriter interface {
	WriteMemory(addr uint64, data []byte) error
}

// Pauser is a live target. It starts out running, and can be read in either state,
// though reads of a running target can be torn.
type Pauser interface {
	// Pause stops every thread. It does nothing if they are stopped already.
	Pause(ctx context.Context) error
	// Resume releases the threads, as if no debugger had been there.
	Resume() error
	Paused() bool
}

// Dumper writes a snapshot that tlv can open as a core.
type Dumper interface {
	// Dump writes everything, or with tlsOnly just what stacks and thread-locals need.
	Dump(w io.WriteSeeker, tlsOnly bool) error
}

// Linux is a native process, live or in a core, as the kernel sees it. Package linux
// adds modules and TLS to make a Target of it.
type Linux interface {
	Process
	RegisterReader
	PID() int
	// PointerRegister returns a thread's TPIDR_EL0 or fs_base. A core that did not
	// record it gives 0.
	PointerRegister(tid int) (uint64, error)
	// InnerID returns a thread's id in its own PID namespace, which is what libc stores.
	InnerID(tid int) int
	// Auxv returns the auxiliary vector, by AT_ number.
	Auxv() (map[uint64]uint64, error)
	// Mappings lists the address space in ascending order.
	Mappings() ([]Mapping, error)
	// Epoch changes whenever memory may have changed. While the process runs, it changes
	// on every call.
	Epoch() uint64
}

// Mapping is one range of a native address space.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file
	Path       string // without " (deleted)"; empty if anonymous or not recorded
	Deleted    bool
	// Handle is a path on this host that opens the exact file that is mapped, such as
	// /proc/PID/map_files/RANGE. It is empty in a core.
	Handle string

	Read, Write, Exec, Shared bool
	// Present is the number of bytes from Start that the back end can read.
	Present uint64
}

// Permissions spells the mapping's as the kernel does, without the sharing.
func (m Mapping) Permissions() string {
	letters := []byte("---")
	for i, allowed := range []bool{m.Read, m.Write, m.Exec} {
		if allowed {
			letters[i] = "rwx"[i]
		}
	}
	return string(letters)
}

// MappingFinder is a live process, which may find one mapping without listing them all.
type MappingFinder interface {
	// FindMapping reports false if nothing is mapped at addr, or if only Mappings can tell.
	FindMapping(addr uint64) (Mapping, bool)
}

// Pager is a live process, which knows the pages that it has never used.
type Pager interface {
	// Populated is that of AddressSpace.
	Populated(m Mapping) ([]Region, error)
	// Unpopulated says what the rest of the mapping holds.
	Unpopulated(m Mapping) (Content, error)
	// Serves reports whether the process itself may be the server of a mapping's file.
	Serves(m Mapping) bool
}

// Content is what a mapping holds where it is not populated.
type Content int

// The kinds of content.
const (
	Zeros     Content = iota
	FileBytes         // which can be read
	Unserved          // the process itself has yet to supply it, by userfaultfd or FUSE
	Hidden            // shared memory that others may have written, and that tlv may not open
)
