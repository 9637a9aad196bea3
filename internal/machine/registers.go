package machine

// Registers is the state of one stopped thread.
type Registers struct {
	Arch *Arch
	// Words holds the general registers, in the order of Arch.Registers.
	Words []uint64
	// Floating is the kernel's NT_FPREGSET, or nil if it is not known.
	Floating []byte
	// AuthMask has the bits of a code pointer that arm64 pointer authentication uses.
	AuthMask uint64
}

// ByNumber returns the general register that has the given DWARF number.
func (r *Registers) ByNumber(number int) (uint64, bool) {
	for i, register := range r.Arch.Registers {
		if register.DWARF == number && number != NoNumber {
			return r.Words[i], true
		}
	}
	return 0, false
}

// Vector returns the 16 bytes of the vector register that has the given DWARF number.
func (r *Registers) Vector(number int) ([]byte, bool) {
	const width = 16
	first, count := 0, 32
	if r.Arch == AMD64 {
		first, count = 160, 16 // xmm0 follows the x87 state
	}
	n := number - r.Arch.FirstVector
	if n < 0 || n >= count || len(r.Floating) < first+count*width {
		return nil, false
	}
	return r.Floating[first+n*width:][:width], true
}

// PC returns the program counter.
func (r *Registers) PC() uint64 {
	pc, _ := r.ByNumber(r.Arch.PC)
	return pc
}

// SP returns the stack pointer.
func (r *Registers) SP() uint64 {
	sp, _ := r.ByNumber(r.Arch.SP)
	return sp
}
