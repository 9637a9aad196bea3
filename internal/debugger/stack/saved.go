package stack

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

const (
	wordSize = 8
	// atRandom is the entry of the auxiliary vector that points to the kernel's random bytes.
	atRandom = 25
)

// saved walks the stack whose registers are in a jmp_buf or a ucontext_t.
func (w *Walker) saved(tid int) walk {
	if w.program.Target.Registers == nil {
		_, err := w.Registers(tid)
		return walk{err: err}
	}
	top, err := w.savedFrame(tid)
	if err != nil {
		return walk{err: err}
	}
	result := w.collect(unwind.From(top, w.program.Target.Arch(), w.program.Target, w.tableAt), All)
	result = w.endAtTrampoline(result)
	if len(result.frames) > 0 {
		if err := w.checkCurrent(result); err != nil {
			return walk{err: err}
		}
	}
	return result
}

func (w *Walker) savedFrame(tid int) (unwind.Frame, error) {
	switch w.start.Kind {
	case JumpBuffer:
		return w.jumpBuffer(tid)
	case UserContext:
		return w.userContext()
	}
	// A jmp_buf is the smaller, so that a ucontext_t which seems to be there may be its neighbors.
	if top, err := w.jumpBuffer(tid); err == nil {
		return top, nil
	}
	return w.userContext()
}

func (w *Walker) words(address uint64, count int) ([]uint64, error) {
	data, words := make([]byte, count*wordSize), make([]uint64, count)
	if err := w.program.Target.ReadMemory(address, data); err != nil {
		return nil, err
	}
	_, err := binary.Decode(data, binary.LittleEndian, words)
	return words, err
}

// readRegisters reads consecutive registers, which must not all be zero.
func (w *Walker) readRegisters(address uint64, order []int) (map[int]uint64, error) {
	words, err := w.words(address, len(order))
	if err != nil {
		return nil, err
	}
	if slices.Max(words) == 0 {
		return nil, fault.NotReady.Errorf("%s is empty: no registers have been saved in it", w.start)
	}
	registers := map[int]uint64{}
	for i, number := range order {
		registers[number] = words[i]
	}
	delete(registers, machine.NoNumber)
	return registers, nil
}

func (w *Walker) errGarbage() error {
	return fault.Unreadable.Errorf("%s does not lead to code and a stack: it was never filled or has been overwritten, or its stack is gone", w.start)
}

// jumpBuffer tries a jmp_buf as musl writes it, and then as glibc does. Only the right guard gives a return address.
func (w *Walker) jumpBuffer(tid int) (unwind.Frame, error) {
	arch := w.program.Target.Arch()
	layout := arch.JumpBuffer
	registers, err := w.readRegisters(w.start.Address, layout.Order)
	if err != nil {
		return unwind.Frame{}, err
	}
	stored := make([]uint64, len(layout.Mangled))
	for i, number := range layout.Mangled {
		stored[i] = registers[number]
	}
	for _, guard := range append([]uint64{0}, w.pointerGuards(tid)...) {
		for _, rotation := range layout.Rotations {
			for i, number := range layout.Mangled {
				registers[number] = bits.RotateLeft64(stored[i], -rotation) ^ guard
			}
			registers[arch.PC] &^= arch.AuthMask
			if w.followsCall(registers[arch.PC]) && w.isStack(registers[arch.SP]) {
				if guard == 0 {
					w.leaveSigsetjmp(registers)
				}
				return unwind.Saved(registers, arch, true), nil
			}
		}
	}
	return unwind.Frame{}, w.errGarbage()
}

// leaveSigsetjmp changes registers that were saved inside musl's sigsetjmp to those of its caller.
func (w *Walker) leaveSigsetjmp(registers map[int]uint64) {
	arch := w.program.Target.Arch()
	layout, pc := arch.JumpBuffer, registers[arch.PC]
	if registers[layout.Holder] != w.start.Address || w.functionStart(pc) != 0 && !strings.HasSuffix(w.functionName(pc), "sigsetjmp") {
		return
	}
	if kept, err := w.words(w.start.Address+layout.ReturnAt, 3); err == nil && w.followsCall(kept[0]) {
		registers[arch.PC], registers[layout.Holder] = kept[0], kept[2]
	}
}

// pointerGuards returns the words in all places where glibc may have its pointer guard. It takes
// that from the kernel's random bytes, which a stripped static program has too.
func (w *Walker) pointerGuards(tid int) (guards []uint64) {
	target := w.program.Target
	var places []uint64
	if at := target.Arch().JumpBuffer.GuardAt; at != 0 {
		if pointer, err := target.ThreadPointer(tid); err == nil {
			places = append(places, pointer.Value+at)
		}
	}
	if random := w.randomBytes(); random != 0 {
		places = append(places, random+wordSize)
	}
	for i, m := range w.program.Modules() {
		if i > 0 && !m.IsRuntime() {
			continue
		}
		if file, err := m.Open(); err == nil {
			for _, symbol := range slices.Concat(file.Symbols().Named("__pointer_chk_guard"), file.Symbols().Named("__pointer_chk_guard_local")) {
				places = append(places, m.Bias+symbol.Value)
			}
		}
	}
	for _, place := range places {
		if guard, err := w.word(place); err == nil {
			guards = append(guards, guard)
		}
	}
	return guards
}

// randomBytes returns their address, which is in the main thread's stack, or 0.
func (w *Walker) randomBytes() uint64 {
	auxv, _ := w.program.Target.Auxv()
	return auxv[atRandom]
}

func (w *Walker) userContext() (unwind.Frame, error) {
	arch := w.program.Target.Arch()
	registers, err := w.readRegisters(w.start.Address+arch.UserContext.RegistersAt, arch.SignalFrame.Order)
	if err != nil {
		return unwind.Frame{}, err
	}
	pc, sp := registers[arch.PC], registers[arch.SP]
	if frame, ok, err := w.interruptedAt(pc, sp); ok || err != nil {
		return frame, err
	}
	if w.program.ModuleAt(pc) == nil || !w.isStack(sp) {
		return unwind.Frame{}, w.errGarbage()
	}
	if register, ok := w.returnsThrough(pc); ok { // swapcontext resumes at its own last instructions
		pc = registers[register] &^ arch.AuthMask
		registers[arch.PC], registers[arch.Link] = pc, pc
	}
	// After makecontext, the function has yet to start. After a signal, all registers count.
	returns := arch.Link == machine.NoNumber || registers[arch.Link]&^arch.AuthMask == pc&^arch.AuthMask
	inCall := returns && w.followsCall(pc) && !w.startsFunction(pc)
	if inCall {
		for number := range registers {
			if number != arch.PC && number != arch.SP && !slices.Contains(arch.Preserved, number) {
				delete(registers, number)
			}
		}
	}
	return unwind.Saved(registers, arch, inCall), nil
}

// interruptedAt finds the frame that a signal interrupted, while its handler runs.
func (w *Walker) interruptedAt(pc, sp uint64) (unwind.Frame, bool, error) {
	stacks, err := w.threadStacks()
	for _, stack := range stacks {
		for _, frame := range stack.frames {
			if frame.Method == unwind.BySignalContext && frame.PC == pc && w.sp(frame) == sp {
				return frame, true, nil
			}
		}
	}
	return unwind.Frame{}, false, err
}

// endAtTrampoline cuts a stack where makecontext put the start of a function in place of a return address.
func (w *Walker) endAtTrampoline(saved walk) walk {
	for i, frame := range saved.frames {
		m := w.program.ModuleAt(frame.PC)
		if i == 0 || frame.Method != unwind.ByCFI || frame.Signal || m == nil || w.followsCall(frame.PC) {
			continue
		}
		cut := walk{frames: saved.frames[:i], ended: true}
		if start := w.functionStart(frame.PC); start != 0 && start != frame.PC && !m.IsRuntime() {
			cut.err = fault.Unreadable.Errorf("the stack is damaged: no call returns to %#x", frame.PC)
		}
		return cut
	}
	return saved
}

func (w *Walker) sp(frame unwind.Frame) uint64 {
	arch := w.program.Target.Arch()
	sp, _ := frame.Word(arch.SP)
	return arch.Untagged(sp)
}

func (w *Walker) isStack(sp uint64) bool {
	_, err := w.word(sp - wordSize) // an empty stack ends at its pointer
	return err == nil && sp%wordSize == 0
}

func (w *Walker) followsCall(pc uint64) bool {
	target, before := w.program.Target, make([]byte, wordSize)
	return w.program.ModuleAt(pc) != nil && target.ReadMemory(pc-wordSize, before) == nil && disasm.For(target.Arch()).EndsInCall(before)
}

// returnsThrough returns the register that has the return address, if the code at pc does no more than return.
func (w *Walker) returnsThrough(pc uint64) (register int, ok bool) {
	const longest = 16
	target := w.program.Target
	code, err := disasm.Fetch(target.ReadMemory, pc, longest)
	if read := disasm.For(target.Arch()).ReturnsThrough; read != nil && err == nil {
		return read(code)
	}
	return 0, false
}

// functionStart returns the address of the symbol that covers pc, or 0.
func (w *Walker) functionStart(pc uint64) uint64 {
	if m, info := w.program.InfoAt(pc); info != nil {
		if symbol, ok := info.File.Symbols().At(pc - m.Bias); ok {
			return m.Bias + symbol.Value
		}
	}
	return 0
}

func (w *Walker) startsFunction(pc uint64) bool { return w.functionStart(pc) == pc }
