// Package unwind walks a thread's stack by the call-frame information in .eh_frame and
// .debug_frame. It passes through signal handlers, and where code has no such information it
// falls back on return addresses and frame pointers, and marks the frames found that way.
package unwind

import (
	"cmp"
	"errors"
	"iter"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/backend"
)

// maxDepth is twice the frames that an 8 MiB stack can hold.
const maxDepth = 1 << 20

// Finder returns the table and load bias of the module that holds a process address, or false
// if none does. The table is nil if the module's file is missing.
type Finder func(pc uint64) (table *Table, bias uint64, ok bool)

// Stack yields a thread's frames, the innermost first. If it cannot reach the outermost, it
// ends with an error that says why; the frames before that are valid.
func Stack(regs *machine.Registers, mem backend.Memory, find Finder) iter.Seq2[Frame, error] {
	w := &walker{arch: regs.Arch, mem: mem, find: find, authMask: regs.AuthMask}
	return w.frames(func() Frame { return topFrame(regs) })
}

// From is like Stack for a stack whose innermost frame is given.
func From(top Frame, arch *machine.Arch, mem backend.Memory, find Finder) iter.Seq2[Frame, error] {
	w := &walker{arch: arch, mem: mem, find: find}
	return w.frames(func() Frame { return top })
}

func (w *walker) frames(top func() Frame) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		if disasm.For(w.arch) == nil {
			yield(Frame{}, fault.Unsupported.Errorf("tlv does not unwind %s stacks", w.arch.Name))
			return
		}
		if err := w.walk(top(), maxDepth, yield); err != nil {
			yield(Frame{}, err)
		}
	}
}

// walker unwinds one stack.
type walker struct {
	arch     *machine.Arch
	mem      backend.Memory
	find     Finder
	authMask uint64
}

func (w *walker) walk(frame Frame, limit int, yield func(Frame, error) bool) error {
	// Stacks need not grow one way: signal handlers and coroutines have their own.
	type place struct{ pc, cfa, fp uint64 }
	seen := map[place]bool{}
	for len(seen) < limit {
		caller, err := w.step(&frame)
		fp, _ := frame.Word(w.arch.FP)
		here := place{frame.PC, frame.CFA, fp}
		if seen[here] {
			return fault.Unreadable.Errorf("the stack is damaged: it loops back to the frame at %#x", frame.PC)
		}
		seen[here] = true
		switch {
		case !yield(frame, nil) || errors.Is(err, errOutermost):
			return nil
		case err != nil:
			return fault.CodeOf(err).Errorf("cannot find the caller of %#x: %w", frame.PC, err)
		}
		w.inheritVectorLength(&caller, &frame)
		frame = caller
	}
	return fault.Unsupported.Errorf("the stack is more than %d frames deep", limit)
}

var errOutermost = errors.New("the frame has no caller")

// step finds a frame's caller, and fills in what that reveals of the frame itself.
func (w *walker) step(frame *Frame) (Frame, error) {
	// The instructions come first: some kernels describe only a part of what they saved.
	if w.inTrampoline(frame) {
		return w.stepBySignalContext(frame)
	}
	rules, bias, err := w.rulesAt(frame.LookupPC)
	if err != nil {
		return w.guess(frame, err)
	}
	caller, err := w.stepByRules(frame, rules, bias)
	switch {
	case errors.Is(err, ErrNoVectorLength):
		return w.stepWithoutVectorLength(frame, rules, bias)
	case errors.Is(err, fault.OptimizedOut):
		return w.stepByFramePointer(frame, err)
	}
	return caller, err
}

func (w *walker) rulesAt(pc uint64) (*row, uint64, error) {
	table, bias, ok := w.find(pc)
	switch {
	case !ok:
		return nil, 0, fault.Unreadable.Errorf("it lies in no module")
	case table == nil:
		return nil, 0, fault.MissingFile.Errorf("its module's file is missing")
	}
	rules, err := table.rowAt(pc - bias)
	if errors.Is(err, errNotCovered) {
		err = fault.Unsupported.Errorf("%w; install the module's debug information", err)
	}
	return rules, bias, err
}

// returningTo makes the frame of a caller that is waiting in a call.
func (w *walker) returningTo(pc uint64, known registers, method Method) (Frame, error) {
	if pc == 0 {
		return Frame{}, errOutermost
	}
	known[w.arch.PC] = wordBytes(pc)
	return Frame{PC: pc, LookupPC: pc - 1, Method: method, registers: known}, nil
}

// surviving returns the registers of a frame that its caller can rely on.
func (w *walker) surviving(frame *Frame) registers {
	known := make(registers, len(w.arch.Preserved)+2)
	for _, number := range w.arch.Preserved {
		if data, ok := frame.registers[number]; ok {
			known[number] = data[:wordSize]
		}
	}
	return known
}

// stripped removes the authentication code from a return address that may have one.
func (w *walker) stripped(pc uint64) uint64 {
	return pc &^ cmp.Or(w.authMask, w.arch.AuthMask)
}

func (w *walker) read(addr uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	if err := w.mem.ReadMemory(addr, data); err != nil {
		return nil, err
	}
	return data, nil
}

func (w *walker) word(addr uint64) (uint64, error) {
	data, err := w.read(addr, wordSize)
	return cursor.LittleEndian(data), err
}
