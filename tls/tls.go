package tls

import (
	"debug/elf"
	"errors"
	"fmt"

	arch "github.com/tlv/tlv/internal/machine"
)

// The reasons why a thread has no copy of a variable. Test for them with [errors.Is].
// An error of [Process.ReadMemory] is wrapped, and data of an unknown shape gives
// [errors.ErrUnsupported].
var (
	// ErrNotAllocated means that the thread gets its copy when it first uses it.
	ErrNotAllocated = errors.New("not allocated")
	// ErrNotReady means that the process is starting, or is loading or unloading the module.
	ErrNotReady = errors.New("TLS is not ready")
)

// Process is all that this package asks of its caller.
type Process interface {
	// ReadMemory fills all of buf, or fails.
	ReadMemory(addr uint64, buf []byte) error
	// Symbol returns the address of a data symbol of the C library or its dynamic loader.
	// It may always report false: layouts are then measured from memory.
	Symbol(name string) (addr uint64, ok bool)
}

// Module is a loaded executable or library that has thread-locals.
type Module struct {
	Segment    elf.ProgHeader // its PT_TLS header
	Executable bool           // whether it is the main program, which needs no more fields
	Bias       uint64         // what the loader added to its addresses
	LinkMap    uint64         // the address of its entry in the loader's list
}

// Placement says where threads keep one module's block. A static placement holds for as
// long as the module stays loaded; any other holds until the process runs again.
type Placement struct {
	ModuleID uint64 // the module's index in each DTV, a thread's table of blocks
	// Static means that in every thread the block is at the thread pointer plus Offset.
	Static bool
	Offset int64
	// Generation is glibc's count of loads and unloads when this module was loaded.
	// An older DTV may still point to the block of a module that had the id before.
	Generation uint64

	unused bool // no thread has touched the module
}

// Block is one thread's block for one module. The fields after Address show how it was
// found, and are zero if the DTV played no part.
type Block struct {
	Address    uint64
	DTV        uint64 // the address of the thread's table
	Slot       uint64 // the address of the module's entry in it
	Generation uint64 // the table's own generation, in glibc
}

// Thread is the C library's record of a thread.
type Thread struct {
	Library string // "glibc" or "musl"
	// ID is the thread's id in its own PID namespace. It is not positive once the thread has ended.
	ID int
	// Start and End bound struct pthread.
	Start, End uint64
	// DTVStart and DTVEnd bound the DTV, with its header.
	DTVStart, DTVEnd uint64
	// Errno is the address of errno, or 0 if this library makes it an ordinary thread-local.
	Errno uint64
}

// Runtime reads the TLS of one program. It remembers only layouts and what it checks before use,
// so it stays valid while the process runs, until an exec. It is not safe for concurrent use.
type Runtime struct {
	target
	library library // nil until it is recognized
	started bool    // whether the first thread's blocks were seen to be filled in
	list    *threadList
}

// library is what differs between C libraries.
type library interface {
	place(m Module) (Placement, error)
	// lookUp finds a block through a thread's DTV.
	lookUp(tp uint64, p Placement) (Block, error)
	// starting reports whether the loader has yet to copy the initial images.
	starting(tp uint64) (bool, error)
	thread(tp uint64) (Thread, error)
	// specific returns what pthread_getspecific would.
	specific(tp uint64, key uint32) (uint64, error)
	specifics(tp uint64) (map[uint32]uint64, error)
}

// New returns the Runtime of a process for aarch64 or x86-64. debug is the
// address of the loader's r_debug, which it stores in the executable's DT_DEBUG entry,
// or 0 for a statically linked program.
func New(process Process, machine elf.Machine, debug uint64) (*Runtime, error) {
	record, err := arch.ForELF(elf.ELFCLASS64, elf.ELFDATA2LSB, machine)
	if err != nil {
		return nil, fmt.Errorf("%w: the TLS of %v", errors.ErrUnsupported, machine)
	}
	return &Runtime{target: target{Process: process, arch: record, abi: &record.TLS, debug: debug}, list: new(threadList)}, nil
}

// Place finds out where threads keep a module's block.
func (r *Runtime) Place(m Module) (Placement, error) {
	switch {
	case m.Segment.Memsz == 0:
		return Placement{}, errors.New("the module has no thread-local block")
	case m.Executable:
		return r.placeExecutable(m.Segment), nil
	case r.debug == 0 || m.LinkMap == 0:
		return Placement{}, fmt.Errorf("%w: the module is in no dynamic loader's list", errors.ErrUnsupported)
	}
	if err := r.recognizeLoader(); err != nil {
		return Placement{}, err
	}
	return r.library.place(m)
}

// Block finds the block of the thread whose pointer is tp. With [ErrNotAllocated] the result
// has no Address, but its other fields show the reason. A static placement costs no read of memory.
func (r *Runtime) Block(tp uint64, p Placement) (Block, error) {
	if err := r.checkStarted(tp); err != nil {
		return Block{}, err
	}
	if p.Static {
		return Block{Address: tp + uint64(p.Offset)}, nil
	}
	if err := r.recognize(tp); err != nil {
		return Block{}, err
	}
	return r.library.lookUp(tp, p)
}

// Thread reads the C library's record of the thread whose pointer is tp.
func (r *Runtime) Thread(tp uint64) (Thread, error) {
	if err := r.checkStarted(tp); err != nil {
		return Thread{}, err
	}
	if err := r.recognize(tp); err != nil {
		return Thread{}, err
	}
	return r.library.thread(tp)
}

func (r *Runtime) checkStarted(tp uint64) error {
	if tp == 0 {
		return fmt.Errorf("%w: the thread pointer is not set yet", ErrNotReady)
	}
	if r.started || r.debug == 0 { // a static program sets the pointer last
		return nil
	}
	err := r.recognizeLoader()
	if errors.Is(err, ErrNotReady) {
		return err
	}
	// A loader that is unknown or missing from a core must not hide the executable's block.
	if err == nil {
		starting, err := r.library.starting(tp)
		if starting {
			return errStarting()
		}
		r.started = err == nil
	}
	return nil
}

func errStarting() error {
	return fmt.Errorf("%w: the dynamic loader is still starting the program", ErrNotReady)
}

func errNoRecord(library string, tp uint64) error {
	return fmt.Errorf("%w: %s has no record of a thread with the pointer %#x", errors.ErrUnsupported, library, tp)
}

// recognize finds out which C library the process has, by its loader or else by a thread.
func (r *Runtime) recognize(tp uint64) error {
	if r.debug != 0 || r.library != nil {
		return r.recognizeLoader()
	}
	for _, candidate := range []library{&musl{target: r.target}, &glibc{target: r.target}} {
		if _, err := candidate.thread(tp); err == nil {
			r.library = candidate
			return nil
		}
	}
	if _, err := r.word(tp, "the thread control block"); err != nil {
		return err
	}
	return fmt.Errorf("%w: the thread pointer %#x leads to neither glibc's nor musl's data", errors.ErrUnsupported, tp)
}

// recognizeLoader tells the libraries apart by the private fields of the first link map.
func (r *Runtime) recognizeLoader() error {
	if r.library != nil {
		return nil
	}
	first, err := r.word(r.debug+debugFirstMap, "r_debug")
	if err != nil {
		return err
	}
	if first == 0 {
		return errStarting()
	}
	private, err := r.words(first+linkMapPublicSize, 3, "the link map")
	switch {
	case err != nil:
		return err
	case private[0] == first: // l_real
		r.library = &glibc{target: r.target}
	case private[2] == programHeaderSize: // after phdr and phnum
		r.library = &musl{target: r.target}
	default:
		return fmt.Errorf("%w: the dynamic loader is neither glibc's nor musl's", errors.ErrUnsupported)
	}
	return nil
}

// placeExecutable needs no C library: the linker has built this offset into the code.
func (r *Runtime) placeExecutable(segment elf.ProgHeader) Placement {
	align := max(segment.Align, 1)
	if segment.Vaddr%align != 0 && r.debug == 0 {
		// Only a linker script starts the segment off its alignment. Loaders honor that
		// skew, but glibc in a static program does not, so ask the DTV.
		return Placement{ModuleID: 1}
	}
	offset := r.abi.ExecutableOffset(segment.Vaddr, segment.Memsz, align)
	return Placement{ModuleID: 1, Static: true, Offset: int64(offset)}
}
