package access

import (
	"maps"
	"slices"
)

// Evidence is the code that tells whose variable a symbol is.
type Evidence struct {
	// Transfers read or write a variable.
	Transfers []Access
	// Addresses compute an address which the code then indexes, passes on, stores or returns. They leave out those
	// that are the base of others, as a section anchor is.
	Addresses []Access
	// Calls pass such an address as their first argument.
	Calls []Access
}

// Evidence scans a linked file. It follows registers through calls, which gcc does too if it knows the callee. Code
// never reads a register that a call has overwritten, so that adds no false transfer.
func (s *Scanner) Evidence() Evidence {
	found, j := map[Access]bool{}, &useLog{uses: map[Use]uint64{}, bases: map[uint64]bool{}, throughCalls: true}
	s.scan(0, ^uint64(0), found, j)
	maps.DeleteFunc(found, func(a Access, _ bool) bool { return a.Exact || j.bases[a.PC] })
	transfers, calls := map[Access]bool{}, map[Access]bool{}
	for use, origin := range j.uses {
		if use.Effect <= Writes {
			transfers[use.Access] = true
		} else if use.Effect == PassesFirst && !j.bases[origin] {
			calls[use.Access] = true
		}
	}
	return Evidence{Transfers: inOrder(transfers), Addresses: inOrder(found), Calls: inOrder(calls)}
}

// survivesCall reports whether a register is still followed after a call.
func (t *tracer) survivesCall(register int) bool {
	if t.log != nil && t.log.throughCalls {
		return register != t.isa.Result && !slices.Contains(t.isa.Arguments[:3], register) // those may hold the result
	}
	return slices.Contains(t.isa.Preserved, register)
}
