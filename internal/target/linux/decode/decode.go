// Package decode recovers, from a few instructions of a stripped C runtime, facts that its
// symbols would have given. Each function answers only when the code leaves no doubt.
package decode

import "github.com/tlv/tlv/internal/machine"

// minErrnoStores is how many system-call wrappers must agree. The smallest static glibc
// program has more than twice as many.
const minErrnoStores = 3

// EmulatedKey returns the address of the pthread key that __emutls_get_address, whose code is
// at addr, passes to pthread_getspecific: its one 32-bit argument from a fixed address.
func EmulatedKey(a *machine.Arch, code []byte, addr uint64) (uint64, bool) {
	if a == machine.ARM64 {
		return unanimous(keyLoadsARM64(code, addr), 1)
	}
	return unanimous(keyLoadsAMD64(code, addr), 1)
}

// ErrnoOffset returns errno's distance from the thread pointer in a static glibc program whose
// code is at addr. It is where the wrappers of system calls store their negated result.
// word reads an entry of the GOT.
func ErrnoOffset(a *machine.Arch, code []byte, addr uint64, word func(uint64) (uint64, error)) (int64, bool) {
	if a == machine.ARM64 {
		return unanimous(errnoStoresARM64(code, addr, word), minErrnoStores)
	}
	return unanimous(errnoStoresAMD64(code, addr, word), minErrnoStores)
}

func unanimous[T comparable](votes []T, quorum int) (winner T, ok bool) {
	if len(votes) < quorum {
		return winner, false
	}
	for _, vote := range votes {
		if vote != votes[0] {
			return winner, false
		}
	}
	return votes[0], true
}
