package unwind

import (
	"maps"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
)

// guess finds the caller of code that has no usable rules, or fails with the reason for that.
func (w *walker) guess(frame *Frame, reason error) (Frame, error) {
	if frame.interrupted() {
		if pc, ok := w.untouchedReturnAddress(frame); ok {
			return w.stepByReturnAddress(frame, pc)
		}
	}
	return w.stepByFramePointer(frame, reason)
}

// isUnmapped reports whether there is nothing at pc, so that no instruction has run since the jump.
func (w *walker) isUnmapped(pc uint64) bool {
	if _, _, ok := w.find(pc); ok {
		return false
	}
	_, err := w.read(pc, 1)
	return err != nil
}

// untouchedReturnAddress returns the address in the place where a call leaves it, if it
// plausibly is the frame's own.
func (w *walker) untouchedReturnAddress(frame *Frame) (uint64, bool) {
	pc, ok := frame.Word(w.arch.Link)
	if w.arch.Link == machine.NoNumber {
		sp, _ := frame.Word(w.arch.SP)
		pushed, err := w.word(sp)
		pc, ok = pushed, err == nil
	}
	pc = w.stripped(pc)
	if _, _, inModule := w.find(pc - 1); !ok || !inModule {
		return 0, false
	}
	// A core may lack the code; then the address is accepted.
	if code, err := w.read(pc-wordSize, wordSize); err == nil && !disasm.For(w.arch).EndsInCall(code) {
		return 0, false
	}
	if w.arch.Link == machine.NoNumber || w.isUnmapped(frame.PC) {
		return pc, true
	}
	// The link register may be left from a call that this function made, or be saved in its
	// frame record by now. Code that has rules cannot be this function's.
	_, _, err := w.rulesAt(pc - 1)
	_, recorded, _ := w.frameRecord(frame)
	return pc, err == nil && recorded != pc
}

func (w *walker) stepByReturnAddress(frame *Frame, pc uint64) (Frame, error) {
	sp, _ := frame.Word(w.arch.SP)
	known := w.surviving(frame)
	switch {
	case w.arch.Link == machine.NoNumber:
		frame.CFA = sp + wordSize
	case w.isUnmapped(frame.PC):
		frame.CFA = sp
	default: // an arm64 leaf may have moved the stack pointer, and saved registers there
		maps.DeleteFunc(known, func(number int, _ []byte) bool { return number != w.arch.FP })
		return w.returningTo(pc, known, ByReturnAddress)
	}
	known[w.arch.SP] = wordBytes(frame.CFA)
	return w.returningTo(pc, known, ByReturnAddress)
}

// frameRecord reads the caller's frame pointer and the return address that the frame pointer
// points to.
func (w *walker) frameRecord(frame *Frame) (callerFP, pc uint64, ok bool) {
	fp, ok := frame.Word(w.arch.FP)
	if sp, _ := frame.Word(w.arch.SP); !ok || w.arch.Untagged(fp) < w.arch.Untagged(sp) || fp%wordSize != 0 {
		return 0, 0, false
	}
	record, err := w.read(fp, 2*wordSize)
	if err != nil {
		return 0, 0, false
	}
	return cursor.LittleEndian(record), w.stripped(cursor.LittleEndian(record[wordSize:])), true
}

// stepByFramePointer is the last resort. If it fails, the reason why it was needed is the error.
func (w *walker) stepByFramePointer(frame *Frame, reason error) (Frame, error) {
	fp, known := frame.Word(w.arch.FP)
	if known && fp == 0 && frame.Method == ByFramePointer {
		return Frame{}, errOutermost
	}
	callerFP, pc, ok := w.frameRecord(frame)
	if !ok || w.isUnmapped(pc) {
		return Frame{}, reason
	}
	recovered := registers{w.arch.FP: wordBytes(callerFP)}
	if w.arch.Link == machine.NoNumber { // on arm64 the record may lie anywhere in the frame
		frame.CFA = fp + 2*wordSize
		recovered[w.arch.SP] = wordBytes(frame.CFA)
	}
	return w.returningTo(pc, recovered, ByFramePointer)
}
