package disasm

import (
	"slices"

	"github.com/tlv/tlv/internal/machine"
)

// minErrnoStores is how many system-call wrappers must agree. The smallest static glibc
// program has more than twice as many.
const minErrnoStores = 3

// EmulatedKey returns the address of the pthread key that __emutls_get_address, whose code is
// at addr, passes to pthread_getspecific: its one 32-bit argument from a fixed address.
func EmulatedKey(a *machine.Arch, code []byte, addr uint64) (uint64, bool) {
	return unanimous(For(a).keyLoads(code, addr), 1)
}

// ErrnoOffset returns errno's distance from the thread pointer in a static glibc program whose
// code is at addr. It is where the wrappers of system calls store their negated result.
// word reads an entry of the GOT.
func ErrnoOffset(a *machine.Arch, code []byte, addr uint64, word func(uint64) (uint64, error)) (int64, bool) {
	return unanimous(For(a).errnoStores(code, addr, word), minErrnoStores)
}

// unanimous returns the one value found, if it was found often enough and nothing else was.
func unanimous[T comparable](found []T, atLeast int) (value T, ok bool) {
	if len(found) < atLeast || len(slices.Compact(found)) != 1 {
		return value, false
	}
	return found[0], true
}
