package unwind

import (
	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

// maxExpressionSteps bounds one rule. Real ones take a dozen steps.
const maxExpressionSteps = 1000

// stepByRules applies call-frame information. It fails with fault.OptimizedOut if that needs
// a register whose value is lost.
func (w *walker) stepByRules(frame *Frame, rules *row, bias uint64) (Frame, error) {
	e := evaluator{walker: w, frame: frame, bias: bias}
	returnRule, ok := rules.registers[rules.returnColumn]
	if !ok {
		returnRule = rule{kind: inRegister, register: w.arch.Link}
	}
	method, err := e.findCFA(rules)
	if returnRule.kind == undefined {
		return Frame{}, errOutermost
	}
	if err != nil {
		return Frame{}, err
	}
	returnAddress, err := e.apply(returnRule, rules.returnColumn)
	if err != nil {
		return Frame{}, err
	}
	pc, known := cursor.LittleEndian(returnAddress), e.callerRegisters(rules)
	if rules.signed || w.authMask != 0 {
		pc = w.stripped(pc)
	}
	if rules.signal {
		frame.Signal, frame.LookupPC = true, frame.PC
		known[w.arch.PC] = wordBytes(pc)
		return Frame{PC: pc, LookupPC: pc, Method: method, registers: known}, nil
	}
	delete(known, w.arch.Link) // the call overwrote the caller's own
	return w.returningTo(pc, known, method)
}

// evaluator applies rules in one frame.
type evaluator struct {
	*walker
	frame *Frame
	bias  uint64
}

func (e evaluator) findCFA(rules *row) (Method, error) {
	if cfa, ok := e.cfaFromFrameRecord(rules); ok {
		e.frame.CFA = cfa
		return ByFramePointer, nil
	}
	if rules.cfa.kind == undefined {
		return "", fault.Unreadable.Errorf("its call-frame information defines no frame address")
	}
	var err error
	if rules.cfa.kind == isExpression {
		e.frame.CFA, err = e.evaluate(rules.cfa.expression)
		return ByCFI, err
	}
	cfa, err := e.apply(rules.cfa, e.arch.SP)
	e.frame.CFA = cursor.LittleEndian(cfa)
	return ByCFI, err
}

// cfaFromFrameRecord recovers the CFA after a guessed frame on arm64, which loses the stack pointer:
// the frame pointer points to where the rules say that the caller's was saved.
func (e evaluator) cfaFromFrameRecord(rules *row) (uint64, bool) {
	if _, known := e.frame.Word(e.arch.SP); known || rules.cfa.kind != inRegister || rules.cfa.register != e.arch.SP {
		return 0, false
	}
	fp, known := e.frame.Word(e.arch.FP)
	saved, link := rules.registers[e.arch.FP], rules.registers[e.arch.Link]
	return fp - saved.offset, known && saved.kind == atOffset && link.kind == atOffset && link.offset == saved.offset+wordSize
}

func (e evaluator) callerRegisters(rules *row) registers {
	known := e.surviving(e.frame)
	known[e.arch.SP] = wordBytes(e.frame.CFA)
	for number, r := range rules.registers {
		// A register that cannot be recovered matters only to whoever asks for it.
		if data, err := e.apply(r, number); err == nil {
			known[number] = data
		} else {
			delete(known, number)
		}
	}
	return known
}

// apply returns the caller's value of a register.
func (e evaluator) apply(r rule, number int) ([]byte, error) {
	switch r.kind {
	case sameValue:
		return e.register(number)
	case inRegister:
		data, err := e.register(r.register)
		return wordBytes(cursor.LittleEndian(data) + r.offset), err
	case isOffset:
		return wordBytes(e.frame.CFA + r.offset), nil
	case isExpression:
		word, err := e.evaluate(r.expression, e.frame.CFA)
		return wordBytes(word), err
	case atOffset, atExpression:
		addr, err := e.addressOf(r)
		if err != nil {
			return nil, err
		}
		return e.read(addr, wordSize)
	default:
		return nil, lost(number)
	}
}

// addressOf returns where a rule says that a register is saved.
func (e evaluator) addressOf(r rule) (uint64, error) {
	switch r.kind {
	case atOffset:
		return e.frame.CFA + r.offset, nil
	case atExpression:
		addr, err := e.evaluate(r.expression, e.frame.CFA)
		if err != nil || r.anchor == nil {
			return addr, err
		}
		anchor, err := e.evaluate(r.anchor)
		return e.frame.CFA + addr - anchor, err
	default:
		return 0, fault.OptimizedOut.Errorf("the register is not saved in memory")
	}
}

func (e evaluator) register(number int) ([]byte, error) {
	if data, ok := e.frame.Register(number); ok {
		return data, nil
	}
	if e.arch.IsVectorLength(number) {
		return nil, ErrNoVectorLength
	}
	return nil, lost(number)
}

func lost(number int) error {
	if number == machine.NoNumber {
		return fault.OptimizedOut.Errorf("its return address was not saved")
	}
	return fault.OptimizedOut.Errorf("the value of register %d was not saved", number)
}

func (e evaluator) evaluate(expression []byte, initial ...uint64) (uint64, error) {
	context := dwarfeval.Context{Memory: e.mem, Register: e.register, Bias: e.bias, MaxSteps: maxExpressionSteps}
	word, err := context.Value(expression, initial...)
	if err != nil && fault.CodeOf(err) == fault.Failed {
		err = fault.Unreadable.Errorf("its call-frame information is damaged: %w", err)
	}
	return word, err
}
