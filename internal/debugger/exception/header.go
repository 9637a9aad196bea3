package exception

import "github.com/tlv/tlv/internal/base/fault"

// Both libraries put a __cxa_exception before the thrown object. These fields lie equally far before it in both.
const (
	typeBefore, nextBefore, handlersBefore = 112, 80, 72
	// unwindBefore is the _Unwind_Exception, which starts with the name of the library.
	unwindBefore = 32
	// handlerFrameBefore is where the unwinder notes the stack pointer of the frame that will catch it.
	handlerFrameBefore = 8
)

// A library is where one C++ runtime has the other fields, counting back from the end of the header.
type library struct {
	class                          uint64 // with the lowest bit set in a dependent exception
	start, references, primaryLink uint64
}

var libraries = []library{
	{class: 0x474e5543_432b2b00, start: 112, references: 128, primaryLink: 112}, // "GNUCC++"
	{class: 0x434c4e47_432b2b00, start: 128, references: 120, primaryLink: 120}, // "CLNGC++"
}

// libraryOf tells the library by the class of a header. A dependent header, as
// std::rethrow_exception makes, has no object of its own.
func libraryOf(class uint64) (found library, dependent, ok bool) {
	for _, l := range libraries {
		if class&^1 == l.class {
			return l, class&1 == 1, true
		}
	}
	return library{}, false, false
}

// primary returns the thrown object that the header before an address stands for.
func (r *reader) primary(end uint64) uint64 {
	const maxReferences = 1 << 24
	l, dependent, ok := libraryOf(r.word(end - unwindBefore))
	if dependent {
		end = r.word(end - l.primaryLink)
		l, dependent, ok = libraryOf(r.word(end - unwindBefore))
	}
	r.require(ok && !dependent, "%#x is no thrown object: no header of libstdc++ or libc++abi comes before it", end)
	references := r.int32(end - l.references)
	r.require(references >= 0 && references < maxReferences, "the exception at %#x has been freed or overwritten", end)
	return end
}

// endOfHeader returns the end of the header that starts at an address.
func (r *reader) endOfHeader(start uint64) uint64 {
	for _, l := range libraries {
		if r.word(start+l.start-unwindBefore)&^1 == l.class {
			return start + l.start
		}
	}
	if r.err == nil {
		r.err = fault.Unsupported.Errorf("the exception at %#x is not one of C++: it may be a Rust panic, or the thread's cancellation", start)
	}
	return 0
}
