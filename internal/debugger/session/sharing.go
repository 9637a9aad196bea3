package session

import "github.com/tlv/tlv/internal/debugger/program"

// A reach says which threads get the same result from an expression. Each is narrower than the one before.
type reach uint8

const (
	constant    reach = iota // it reads no variable, and so counts threads
	processWide              // it reads only globals
	perTLS                   // it reads thread-locals, which a raw clone or a thread of io_uring shares with its creator
	perThread                // it reads locals, registers or the thread's id
)

// narrow records what the expression being evaluated depends on.
func (s *Scope) narrow(r reach) { *s.reach = max(*s.reach, r) }

// Copy identifies the storage that a reading came from. Readings of one expression with equal copies count once.
// The zero Copy stands for storage that the whole process shares.
type Copy struct {
	thread           int
	pointer, address uint64
}

// CopyOf returns where a reading came from. Unlike ThreadCopyOf, it also finds that threads read one object.
func (s *Scope) CopyOf(r Reading) Copy {
	switch {
	case r.reach == processWide:
		return Copy{}
	case r.HasAddress && !r.viewIsPerThread:
		return Copy{address: r.Address}
	default:
		return s.ThreadCopyOf(r)
	}
}

// ThreadCopyOf returns the thread that readings came from, or its TLS if they depend on nothing else of the thread's.
func (s *Scope) ThreadCopyOf(readings ...Reading) Copy {
	narrowest := constant
	for _, r := range readings {
		narrowest = max(narrowest, r.reach)
	}
	if narrowest == perTLS {
		if pointer, err := s.Session.Target.ThreadPointer(s.Thread.ID); err == nil && pointer.Value != 0 {
			return Copy{pointer: pointer.Value}
		}
	}
	return Copy{thread: s.Thread.ID}
}

// Repeats implements expr.Scope, so that `counter += 1` adds one to a copy however many threads share it.
func (s *Scope) Repeats() bool {
	if s.Assigned == nil {
		return false
	}
	from := s.ThreadCopyOf(Reading{reach: *s.reach})
	if _, seen := s.Assigned[from]; !seen {
		s.Assigned[from] = s.Thread.ID
	}
	return s.Assigned[from] != s.Thread.ID
}

// TLSOwner returns the other thread whose thread-locals this one uses, or 0.
func (s *Scope) TLSOwner() int {
	pointer, _ := s.Session.Target.ThreadPointer(s.Thread.ID) // a thread that has none shares none
	return pointer.Owner
}

// SharesTLS reports whether the reading is of another thread's thread-locals.
func (r Reading) SharesTLS() bool { return r.Value.Note == program.SharedTLS }
