package unwind

import "slices"

// inTrampoline recognizes the code that returns from a signal handler. The arm64 kernel's and
// musl's have no call-frame information.
func (w *walker) inTrampoline(frame *Frame) bool {
	trampoline, steps := w.arch.SignalFrame.Trampoline, w.arch.SignalFrame.Instructions
	if !frame.interrupted() {
		steps = steps[:1]
	}
	return slices.ContainsFunc(steps, func(offset uint64) bool {
		code, err := w.read(frame.PC-offset, len(trampoline))
		return err == nil && string(code) == trampoline
	})
}

// stepBySignalContext reads the registers that the kernel saved when it delivered the signal.
func (w *walker) stepBySignalContext(frame *Frame) (Frame, error) {
	frame.Signal, frame.LookupPC = true, frame.PC
	sp, ok := w.signalContext(frame)
	if !ok {
		return Frame{}, lost(w.arch.SP)
	}
	saved, err := w.read(sp+w.arch.SignalFrame.RegistersAt, len(w.arch.SignalFrame.Order)*wordSize)
	if err != nil {
		return Frame{}, err
	}
	caller := Frame{Method: BySignalContext, registers: registers{}}
	for i, number := range w.arch.SignalFrame.Order {
		caller.registers[number] = saved[i*wordSize:][:wordSize]
	}
	vectors := w.savedVectors(sp)
	for i := range len(vectors) / vectorSize {
		caller.registers[w.arch.FirstVector+i] = vectors[i*vectorSize:][:vectorSize]
	}
	caller.registers.addScalable(w.arch, w.savedScalable(sp))
	caller.PC, _ = caller.Word(w.arch.PC)
	caller.LookupPC = caller.PC
	frame.CFA, _ = caller.Word(w.arch.SP)
	return caller, nil
}

// savedVectors returns the vector registers in a signal context, or nil.
func (w *walker) savedVectors(sp uint64) []byte {
	layout := &w.arch.SignalFrame
	state := sp + layout.FloatingAt
	first, err := w.word(state)
	if err != nil || first == 0 || layout.FloatingMagic != 0 && uint32(first) != layout.FloatingMagic {
		return nil
	}
	if layout.FloatingMagic == 0 {
		state = first
	}
	vectors, _ := w.read(state+layout.VectorsAt, w.arch.Vectors*vectorSize)
	return vectors
}

// signalContext returns the trampoline's stack pointer. If the handler was unwound by a guess on
// arm64, that is lost; but the kernel puts a frame record above the context, with copies of
// the x29 and x30 that it saved there.
func (w *walker) signalContext(frame *Frame) (uint64, bool) {
	if sp, ok := frame.Word(w.arch.SP); ok {
		return sp, true
	}
	// Long scalable vectors make the context larger.
	const alignment, maxGrowth = 16, 16 << 10
	fp, ok := frame.Word(w.arch.FP)
	if !ok || w.arch.SignalFrame.RecordAt == 0 {
		return 0, false
	}
	for growth := uint64(0); growth <= maxGrowth; growth += alignment {
		if sp := (fp - w.arch.SignalFrame.RecordAt - growth) &^ (alignment - 1); w.isSignalFrame(sp, frame) {
			return sp, true
		}
	}
	return 0, false
}

// isSignalFrame reports whether the context at sp is the one whose record a trampoline's frame pointer points to.
func (w *walker) isSignalFrame(sp uint64, trampoline *Frame) bool {
	layout := &w.arch.SignalFrame
	if head, err := w.word(sp + layout.FloatingAt); err != nil || uint32(head) != layout.FloatingMagic {
		return false
	}
	fp, _ := trampoline.Word(w.arch.FP)
	record, recordErr := w.read(fp, 2*wordSize)
	copies, err := w.read(sp+layout.RegistersAt+uint64(w.arch.FP)*wordSize, 2*wordSize)
	return recordErr == nil && err == nil && string(copies) == string(record)
}
