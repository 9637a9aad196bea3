package unwind

import (
	"bytes"
	"maps"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

// ErrNoVectorLength is the reason for whatever depends on the size of scalable vectors where that is not known.
var ErrNoVectorLength = fault.Unreadable.Errorf(
	"it depends on the thread's SVE vector length, which this core does not record; the kernel's cores and tlv's dumps do")

// addScalable adds a set's registers to the ordinary vectors, which are the start of the scalable ones.
func (known registers) addScalable(a *machine.Arch, set machine.ScalableSet) {
	if a.Scalable == nil {
		return
	}
	for n := range a.Vectors {
		if start, ok := known[a.FirstVector+n]; ok {
			known[a.Scalable.FirstVector+n] = start
		}
	}
	maps.Copy(known, set.Numbered(a))
}

// inheritVectorLength gives a caller its callee's vector length, unless the stack recorded another.
func (w *walker) inheritVectorLength(caller, callee *Frame) {
	if w.arch.Scalable == nil {
		return
	}
	number := w.arch.Scalable.LengthRegister
	if length, ok := callee.registers[number]; ok && caller.registers[number] == nil {
		caller.registers[number] = length
	}
}

// stepWithoutVectorLength applies rules that need the vector length by trying each one. The right one
// puts the frame's record, and its caller's, where their frame pointers point.
func (w *walker) stepWithoutVectorLength(frame *Frame, rules *row, bias uint64) (Frame, error) {
	var found, caller Frame
	fitting := 0
	for length := machine.MinVectorLength; length <= machine.MaxVectorLength; length += machine.MinVectorLength {
		trial := *frame
		trial.registers = maps.Clone(frame.registers)
		trial.registers[w.arch.Scalable.LengthRegister] = wordBytes(uint64(length / machine.LengthUnit))
		candidate, err := w.stepByRules(&trial, rules, bias)
		_, savesLink := rules.registers[w.arch.Link]
		if err != nil || savesLink && !(evaluator{w, &trial, bias}).pointsToRecord(rules) {
			continue
		}
		if w.inheritVectorLength(&candidate, &trial); !w.agreesWithFramePointer(&candidate) {
			continue
		}
		if fitting++; fitting == 1 {
			found, caller = trial, candidate
		} else if candidate.PC != caller.PC {
			return Frame{}, ErrNoVectorLength
		}
		// A caller that is found by its frame pointer fits every length. Only what they all agree on is known.
		maps.DeleteFunc(caller.registers, func(number int, data []byte) bool { return !bytes.Equal(data, candidate.registers[number]) })
	}
	switch fitting {
	case 0:
		return Frame{}, ErrNoVectorLength
	case 1:
		*frame = found
	}
	return caller, nil
}

// agreesWithFramePointer reports whether a frame's record is where its frame pointer says.
func (w *walker) agreesWithFramePointer(frame *Frame) bool {
	if w.inTrampoline(frame) {
		sp, _ := frame.Word(w.arch.SP)
		return w.isSignalFrame(sp, frame)
	}
	rules, bias, err := w.rulesAt(frame.LookupPC)
	if err != nil {
		return false
	}
	e := evaluator{walker: w, frame: new(*frame), bias: bias}
	_, err = e.findCFA(rules)
	return err == nil && e.pointsToRecord(rules)
}

// pointsToRecord reports whether the frame pointer points to where the rules save it and the return address.
func (e evaluator) pointsToRecord(rules *row) bool {
	fp, known := e.frame.Word(e.arch.FP)
	savedAt := func(number int, want uint64) bool {
		addr, err := e.addressOf(rules.registers[number])
		return err == nil && addr == want
	}
	return known && savedAt(e.arch.FP, fp) && savedAt(e.arch.Link, fp+wordSize)
}

// savedScalable returns the scalable vectors in a signal context, or nil. The context has a list of records,
// each of which starts with its magic number and its size.
func (w *walker) savedScalable(sp uint64) machine.ScalableSet {
	const maxRecords, maxSize = 32, 16 << 10
	at := sp + w.arch.SignalFrame.FloatingAt
	for i := 0; w.arch.Scalable != nil && i < maxRecords; i++ {
		head, err := w.word(at)
		magic, size := uint32(head), head>>32
		switch {
		case err != nil || magic == 0:
			return nil
		case magic == w.arch.Scalable.SignalMagic:
			set, _ := w.read(at, int(min(size, maxSize)))
			return set
		case magic == w.arch.Scalable.ExtraMagic:
			at, _ = w.word(at + wordSize)
		default:
			at += size
		}
	}
	return nil
}

// anchorSaves fixes each saved register's place relative to the CFA's expression of the moment. gcc counts the place
// from the stack pointer, and does not restate it when that moves on; the distance between the two still holds.
func (in *interpreter) anchorSaves() {
	if _, scaled := scaledBase(in.cfa.expression); !scaled || in.cfa.kind != isExpression {
		return
	}
	for number, r := range in.registers {
		if r.kind == atExpression && r.anchor == nil && bytes.HasPrefix(r.expression, in.cfa.expression[:1]) {
			r.anchor = in.cfa.expression
			in.registers[number] = r
		}
	}
}

// scaledBase returns the register that an expression adds a multiple of another to, if it starts as gcc's do
// for a frame that holds scalable vectors.
func scaledBase(expression []byte) (int, bool) {
	if len(expression) < 3 || expression[1] != 0 || expression[2] != byte(dwarfeval.OpBregx) {
		return 0, false
	}
	number := int(expression[0]) - int(dwarfeval.OpBreg0)
	return number, number >= 0 && number < 32
}
