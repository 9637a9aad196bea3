package unwind

// inTrampoline recognises the code that returns from a signal handler. The arm64 kernel's and
// musl's have no call-frame information.
func (w *walker) inTrampoline(frame *Frame) bool {
	steps := w.sigreturnSteps
	if !frame.interrupted() {
		steps = steps[:1]
	}
	for _, offset := range steps {
		if code, err := w.read(frame.PC-offset, len(w.sigreturn)); err == nil && string(code) == w.sigreturn {
			return true
		}
	}
	return false
}

// stepBySignalContext reads the registers that the kernel saved when it delivered the signal.
func (w *walker) stepBySignalContext(frame *Frame) (Frame, error) {
	frame.Signal, frame.LookupPC = true, frame.PC
	sp, ok := w.signalContext(frame)
	if !ok {
		return Frame{}, lost(w.arch.SP)
	}
	saved, err := w.read(sp+w.savedAt, len(w.savedOrder)*wordSize)
	if err != nil {
		return Frame{}, err
	}
	caller := Frame{Method: BySignalContext, registers: registers{}}
	for i, number := range w.savedOrder {
		caller.registers[number] = saved[i*wordSize:][:wordSize]
	}
	vectors := w.savedVectors(w, sp)
	for i := range len(vectors) / vectorSize {
		caller.registers[w.arch.FirstVector+i] = vectors[i*vectorSize:][:vectorSize]
	}
	caller.PC, _ = caller.Word(w.arch.PC)
	caller.LookupPC = caller.PC
	frame.CFA, _ = caller.Word(w.arch.SP)
	return caller, nil
}

// signalContext returns the trampoline's stack pointer. If the handler was unwound by a guess on
// arm64, that is lost; but the kernel puts a frame record above the context, with copies of
// the x29 and x30 that it saved there.
func (w *walker) signalContext(frame *Frame) (uint64, bool) {
	if sp, ok := frame.Word(w.arch.SP); ok {
		return sp, true
	}
	const contextSize, alignment = arm64Context + 288 + 4096, 16
	fp, ok := frame.Word(w.arch.FP)
	if !ok {
		return 0, false
	}
	record, err := w.read(fp, 2*wordSize)
	if err != nil {
		return 0, false
	}
	sp := (fp - contextSize) &^ (alignment - 1)
	copies, err := w.read(sp+w.savedAt+uint64(w.arch.FP)*wordSize, len(record))
	return sp, err == nil && string(copies) == string(record)
}
