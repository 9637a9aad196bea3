package machine

// JumpBuffer is the layout of a jmp_buf, which glibc and musl share.
type JumpBuffer struct {
	// Order has the register in each word, or NoNumber. The return address counts as the PC.
	Order []int
	// Mangled are the registers that glibc XORs with its pointer guard, and then rotates left by one of Rotations.
	Mangled, Rotations []int
	// GuardAt is where glibc keeps the guard, from the thread pointer, or 0 if it has a variable for that.
	GuardAt uint64
	// musl's sigsetjmp calls setjmp itself, with the buffer's address in the register Holder.
	// It keeps its own return address at ReturnAt, and what Holder held two words later.
	Holder   int
	ReturnAt uint64
}

// UserContext is the layout of a ucontext_t, which has the registers in the SignalFrame's Order.
type UserContext struct{ RegistersAt uint64 }
