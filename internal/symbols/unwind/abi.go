package unwind

import (
	"encoding/binary"

	"github.com/tlv/tlv/internal/machine"
)

// abi is what unwinding must know of an architecture's calls and signals.
type abi struct {
	// preserved lists the registers whose low 8 bytes survive a call.
	preserved []int
	// link is the register that a call puts the return address in, or machine.NoNumber if it is pushed.
	link int
	// endsInCall reports whether the 8 bytes before an address end with a call instruction.
	endsInCall func(code []byte) bool
	// unsignedMask has the bits to clear from a return address if the target gave no mask.
	unsignedMask uint64

	// sigreturn is the code of the signal trampoline, and sigreturnSteps the offsets of its instructions.
	sigreturn      string
	sigreturnSteps []uint64
	// The kernel saves the registers in savedOrder, savedAt bytes above the trampoline's stack pointer.
	savedAt    uint64
	savedOrder []int
	// savedVectors returns the vector registers from the same signal context, or nil.
	savedVectors func(w *walker, sp uint64) []byte
}

var abis = map[*machine.Arch]*abi{
	machine.AMD64: {
		preserved:  []int{3, 6, 12, 13, 14, 15, 58, 59}, // rbx, rbp, r12 to r15, fs_base, gs_base
		link:       machine.NoNumber,
		endsInCall: endsInAMD64Call,

		sigreturn:      "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15,%rax; syscall
		sigreturnSteps: []uint64{0, 7},
		savedAt:        40, // ucontext's uc_mcontext
		savedOrder:     []int{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16, 49},
		savedVectors:   savedAMD64Vectors,
	},
	machine.ARM64: {
		preserved:    append(numbers(19, 29), numbers(72, 79)...), // x19 to x29, v8 to v15
		link:         30,
		endsInCall:   endsInARM64Call,
		unsignedMask: 0xffff << 48,

		sigreturn:      "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
		sigreturnSteps: []uint64{0, 4},
		savedAt:        arm64Context + 8, // after the fault address
		savedOrder:     numbers(0, 32),
		savedVectors:   savedARM64Vectors,
	},
}

// arm64Context is where uc_mcontext lies in a signal frame, which starts with a siginfo.
const arm64Context = 128 + 176

func numbers(first, last int) []int {
	var all []int
	for n := first; n <= last; n++ {
		all = append(all, n)
	}
	return all
}

func savedAMD64Vectors(w *walker, sp uint64) []byte {
	const statePointer, firstVector, count = 224, 160, 16
	state, err := w.word(sp + statePointer)
	if err != nil || state == 0 {
		return nil
	}
	vectors, _ := w.read(state+firstVector, count*vectorSize)
	return vectors
}

func savedARM64Vectors(w *walker, sp uint64) []byte {
	const firstRecord, magic, header, count = arm64Context + 288, 0x46508001, 16, 32
	record, err := w.read(sp+firstRecord, header+count*vectorSize)
	if err != nil || binary.LittleEndian.Uint32(record) != magic {
		return nil
	}
	return record[header:]
}

func endsInAMD64Call(code []byte) bool {
	const direct, indirect, callExtension = 0xe8, 0xff, 2
	for _, length := range []int{2, 3, 4, 6, 7} {
		if call := code[len(code)-length:]; call[0] == indirect && call[1]>>3&7 == callExtension {
			return true
		}
	}
	return code[len(code)-5] == direct
}

func endsInARM64Call(code []byte) bool {
	last := binary.LittleEndian.Uint32(code[len(code)-4:])
	return last&0xfc000000 == 0x94000000 || last&0xfefff000 == 0xd63f0000 // bl; blr and its signed forms
}
