package unwind

import (
	"encoding/binary"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/machine"
)

const (
	wordSize   = 8
	vectorSize = 16
)

// Frame is one physical frame. Inlined calls are the debug information's concern.
type Frame struct {
	// PC is where the frame will resume.
	PC uint64
	// LookupPC is the address to find the function, line and locals with. A return address
	// may belong to the next line or function, so in a frame that made a call it is PC-1.
	LookupPC uint64
	// CFA is the canonical frame address, the stack pointer before the call that made this
	// frame. It is 0 if not known.
	CFA uint64
	// Signal marks the trampoline that a signal handler returns to. The next frame is the
	// one that the signal interrupted.
	Signal bool
	// Method says how this frame was found from the one before.
	Method Method

	registers registers
}

// Method is a way to find a frame.
type Method string

// The methods, the most reliable first.
const (
	FromThread      Method = "registers"
	ByCFI           Method = "call-frame information"
	BySignalContext Method = "signal context"
	// ByReturnAddress takes the callee to have made no frame, as after a call through a bad pointer.
	ByReturnAddress Method = "return address"
	// ByFramePointer can skip callers, and is wrong in code that keeps no frame pointer.
	ByFramePointer Method = "frame pointer"
)

// Guessed reports whether the method rests on a convention that the code may not follow.
func (m Method) Guessed() bool { return m == ByReturnAddress || m == ByFramePointer }

// Register returns the bytes that the register with a DWARF number holds in this frame, or
// false if a callee may have overwritten them. Of arm64's v8 to v15, calls preserve 8 bytes.
func (f Frame) Register(number int) ([]byte, bool) {
	data, ok := f.registers[number]
	return data, ok
}

// Word is like Register, for a register that holds a number.
func (f Frame) Word(number int) (uint64, bool) {
	data, ok := f.registers[number]
	return cursor.LittleEndian(data), ok
}

// interrupted reports whether the frame stopped at an arbitrary instruction, not in a call.
func (f Frame) interrupted() bool { return f.PC == f.LookupPC }

// registers holds the known registers by DWARF number. Frames share the bytes.
type registers map[int][]byte

func wordBytes(word uint64) []byte { return binary.LittleEndian.AppendUint64(nil, word) }

func topFrame(thread *machine.Registers) Frame {
	known := registers{}
	for i, register := range thread.Arch.Registers {
		if register.DWARF != machine.NoNumber {
			known[register.DWARF] = wordBytes(thread.Words[i])
		}
	}
	for number := thread.Arch.FirstVector; ; number++ {
		data, ok := thread.Vector(number)
		if !ok {
			break
		}
		known[number] = data
	}
	known.addScalable(thread.Arch, thread.Scalable)
	return Frame{PC: thread.PC(), LookupPC: thread.PC(), Method: FromThread, registers: known}
}

// Saved returns the frame of some registers, by DWARF number. If it is in a call, its PC is a return address.
func Saved(words map[int]uint64, arch *machine.Arch, inCall bool) Frame {
	frame := Frame{PC: words[arch.PC], LookupPC: words[arch.PC], Method: FromThread, registers: registers{}}
	for number, word := range words {
		frame.registers[number] = wordBytes(word)
	}
	if inCall {
		frame.LookupPC--
	}
	return frame
}
