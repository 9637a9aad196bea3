package heap

import (
	"fmt"

	"github.com/tlv/tlv/internal/target/backend"
)

// Allocator reads the records of one memory allocator.
type Allocator interface {
	Name() string
	// Arenas returns none if the program has not used the allocator.
	Arenas(*Heap) ([]*Arena, error)
}

// Arena is a part of a heap that some threads allocate from, such as a glibc arena or a shard.
type Arena struct {
	Allocator string // set by the Heap
	Name      string
	Threads   []int
	// Bounds, unless it is empty, contains all of the arena's extents.
	Bounds backend.Region
	// Extents is called at most once, when the arena's blocks are first needed.
	Extents func() ([]*Extent, error)
	// Capture, if set, does the part of Extents that needs the threads to stand still.
	Capture func() error
	// Spare counts free bytes that lie in no extent.
	Spare uint64
	// Damage lists the records that could not be followed. Walking the blocks adds to it.
	Damage []Damage

	extents []*Extent // ascending
	loaded  bool
}

// Extent is a range of memory that is divided into blocks, with no gaps.
type Extent struct {
	Start, End uint64
	// Blocks appends runs, from the block that starts at from to the one that covers until-1.
	// If it meets Damage, it returns the runs before that. It may be called on any goroutine.
	Blocks func(w *Window, from, until uint64, runs []Run) ([]Run, *Damage)
	// Skip, if set, is a quick Blocks that lists none. It returns the start of a block before until, with no damage up to there.
	Skip func(w *Window, from, until uint64) uint64
	// Free lists the addresses of blocks that Blocks calls live, but that are on a free list, in ascending order.
	Free []uint64
	// WasBlock, if set, reports whether an address inside a block is where an earlier, freed block began.
	WasBlock func(w *Window, addr uint64) bool

	fixed       bool // its runs are known without reading it
	arena       *Arena
	damage      *Damage
	walkedTo    uint64   // where the damage ended the walk
	checkpoints []uint64 // starts of blocks, in ascending order
}

// Run is a row of equal blocks.
type Run struct {
	Start, Size, Count uint64
	// Header is the number of bytes in each block before the address that the program was given.
	Header uint32
	State  State
}

// State says what a block is used for.
type State uint8

// The states.
const (
	Unwalked State = iota // no block, but memory that cannot be divided into any
	Unknown               // a block that may be live or free
	Live
	Free
	Overhead // the allocator's own records, and gaps
)

// End returns the address after the last block.
func (r Run) End() uint64 { return r.Start + r.Size*r.Count }

// Address returns the address that the program was given for the first block.
func (r Run) Address() uint64 { return r.Start + uint64(r.Header) }

// slice returns count blocks, starting with the one at an index.
func (r Run) slice(index, count uint64) Run {
	r.Start, r.Count = r.Start+index*r.Size, count
	return r
}

func (r Run) blockAt(addr uint64) Run { return r.slice((addr-r.Start)/r.Size, 1) }

// Damage is a place where an allocator's records make no sense.
type Damage struct {
	Address uint64
	Reason  string
}

func (d Damage) String() string { return fmt.Sprintf("at %#x: %s", d.Address, d.Reason) }
