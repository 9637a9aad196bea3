package dwarfeval

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	defaultMaxSteps = 100_000
	maxDepth        = 64 // of calls and entry values within each other
)

// machine is the state of one evaluation.
type machine struct {
	*Context
	stack     []value
	stepsLeft int
	depth     int

	pieces []Piece
	// pending is a location that has been named, and that only a piece operation may follow.
	pending *Piece
	// open means that something has run since the last piece.
	open bool
}

func (c *Context) execute(code []byte, initial []uint64) (*machine, error) {
	if err := c.Format.check(); err != nil {
		return nil, err
	}
	m := &machine{Context: c, stepsLeft: cmp.Or(c.MaxSteps, defaultMaxSteps)}
	for _, n := range initial {
		m.push(m.generic(n))
	}
	return m, m.run(code)
}

func (m *machine) run(code []byte) error {
	for at := 0; at < len(code); {
		m.stepsLeft--
		if m.stepsLeft < 0 {
			return fmt.Errorf("%w: the expression takes too many steps", ErrLimit)
		}
		op, err := decodeAt(code, at, m.Format)
		if err != nil {
			return err
		}
		at, err = m.step(op, code)
		if err != nil {
			return op.wrapError(err)
		}
	}
	return nil
}

// step executes one operation, and returns where the next one is.
func (m *machine) step(op Operation, code []byte) (int, error) {
	switch op.Opcode {
	case OpNop:
		return op.End, nil
	case OpPiece, OpBitPiece:
		return op.End, m.endPiece(op)
	case OpGNUUninit:
		return op.End, m.markUninitialized()
	}
	if m.pending != nil {
		return 0, fmt.Errorf("%w: only a piece may follow a complete location", ErrInvalid)
	}
	m.open = true
	switch op.Opcode {
	case OpSkip, OpBra:
		return m.branch(op, len(code))
	case OpAddr, OpAddrx, OpGNUAddrIndex:
		return op.End, m.pushAddress(op, code[op.End:])
	}
	return op.End, m.operate(op)
}

func (m *machine) operate(op Operation) error {
	if piece, ok := namedLocation(op); ok {
		m.pending = &piece
		return nil
	}
	switch op.Opcode {
	case OpStackValue:
		top, err := m.pop()
		if err == nil {
			m.pending = &Piece{Kind: Implicit, Bytes: top.bytes()}
		}
		return err
	case OpDup, OpDrop, OpOver, OpPick, OpSwap, OpRot:
		return m.shuffle(op)
	case OpCall2, OpCall4, OpCallRef:
		return m.call(Reference{Offset: op.Operands[0], InSection: op.Opcode == OpCallRef})
	}
	signUnknown, err := m.checkSign(op)
	if err != nil {
		return err
	}
	result, err := m.compute(op)
	if err == nil {
		result.unextended = result.unextended || signUnknown && result.Encoding == generic
		m.push(result)
	}
	return err
}

func (m *machine) push(v value) { m.stack = append(m.stack, v) }

func (m *machine) need(entries int) error {
	if len(m.stack) < entries {
		return fmt.Errorf("%w: the stack has %d entries and needs %d", ErrInvalid, len(m.stack), entries)
	}
	return nil
}

func (m *machine) pop() (value, error) {
	if err := m.need(1); err != nil {
		return value{}, err
	}
	top := m.stack[len(m.stack)-1]
	m.stack = m.stack[:len(m.stack)-1]
	return top, nil
}

func (m *machine) popNumber() (uint64, error) {
	top, err := m.pop()
	if err != nil {
		return 0, err
	}
	return top.number()
}

func (m *machine) shuffle(op Operation) error {
	reach := 1
	switch op.Opcode {
	case OpOver, OpSwap:
		reach = 2
	case OpRot:
		reach = 3
	case OpPick:
		reach = int(op.Operands[0]) + 1
	}
	if err := m.need(reach); err != nil {
		return err
	}
	deepest, top := len(m.stack)-reach, len(m.stack)-1
	switch op.Opcode {
	case OpDrop:
		m.stack = m.stack[:top]
	case OpSwap, OpRot:
		m.stack = slices.Insert(m.stack[:top], deepest, m.stack[top])
	default:
		m.push(m.stack[deepest])
	}
	return nil
}

func (m *machine) branch(op Operation, codeSize int) (int, error) {
	if op.Opcode == OpBra {
		condition, err := m.pop()
		if err != nil || condition.bits.Sign() == 0 {
			return op.End, err
		}
	}
	target := op.End + int(int16(op.Operands[0]))
	if target < 0 || target > codeSize {
		return 0, fmt.Errorf("%w: it jumps out of the expression", ErrInvalid)
	}
	return target, nil
}

// call runs another entry's expression on the same stack.
func (m *machine) call(entry Reference) error {
	if m.Procedure == nil {
		return unavailable("the called expression")
	}
	code, unit, err := m.Procedure(entry)
	if err != nil {
		return err
	}
	caller := m.Context
	m.Context = cmp.Or(unit, caller)
	defer func() { m.Context = caller }()
	return m.runNested(code)
}

func (m *machine) runNested(code []byte) error {
	if m.depth == maxDepth {
		return fmt.Errorf("%w: expressions nest more than %d deep", ErrLimit, maxDepth)
	}
	m.depth++
	defer func() { m.depth-- }()
	return m.run(code)
}

// entryValue evaluates code as if the function had just been entered. Only registers can be
// known for that moment: today's memory or frame base would give a plausible wrong value.
func (m *machine) entryValue(code []byte) (value, error) {
	atEntry := *m.Context
	atEntry.Register, atEntry.Memory, atEntry.FrameBase = m.EntryRegister, nil, nil
	atEntry.ObjectAddress, atEntry.Variable, atEntry.Wasm = nil, nil, nil
	inner := machine{Context: &atEntry, stepsLeft: m.stepsLeft, depth: m.depth}
	if err := inner.runNested(code); err != nil {
		return value{}, err
	}
	m.stepsLeft = inner.stepsLeft
	return inner.result()
}

func unavailable(what string) error { return fmt.Errorf("%s is %w", what, ErrUnavailable) }
