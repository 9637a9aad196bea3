// Package tls finds thread-local variables in another Linux process, given only its memory
// and a thread's pointer (TPIDR_EL0 on aarch64, fs_base on x86-64). It runs no code in the
// process and needs no libthread_db.
//
// A variable's address is the address of its module's block in the thread, plus the value
// of its STT_TLS symbol. Finding the block takes two steps, so that the first can serve
// many threads:
//
//	placement, err := runtime.Place(module)
//	block, err := runtime.Block(threadPointer, placement)
//
// The C library, glibc or musl, is recognized by the shape of its data. With any other
// library, or none, the executable's own block can still be found.
package tls
