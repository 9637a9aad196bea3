package dwarfeval

import (
	"fmt"
	"math"
)

// namedLocation returns the location that an operation states without using the stack.
func namedLocation(op Operation) (Piece, bool) {
	switch op.Opcode {
	case OpRegx:
		return Piece{Kind: InRegister, Register: registerNumber(op.Operands[0])}, true
	case OpImplicitValue:
		return Piece{Kind: Implicit, Bytes: op.Block}, true
	case OpImplicitPointer, OpGNUImplicitPointer:
		return Piece{Kind: ImplicitPointer, Entry: op.Operands[0], Offset: int64(op.Operands[1])}, true
	}
	return Piece{Kind: InRegister, Register: int(op.Opcode - OpReg0)}, op.Opcode.isRegister()
}

// registerNumber keeps a huge operand from wrapping around to a real or negative number.
func registerNumber(operand uint64) int { return int(min(operand, math.MaxInt32)) }

// takeLocation ends the simple location that the operations since the last piece describe.
func (m *machine) takeLocation() (Piece, error) {
	pending, open := m.pending, m.open
	m.pending, m.open = nil, false
	switch {
	case pending != nil:
		return *pending, nil
	case len(m.stack) == 0 || !open:
		return Piece{Kind: Absent}, nil
	}
	addr, err := m.popNumber()
	return Piece{Kind: InMemory, Address: addr}, err
}

func (m *machine) markUninitialized() error {
	// gcc puts the mark after the piece operation when a variable has several parts.
	if !m.open && m.pending == nil && len(m.pieces) > 0 {
		m.pieces[len(m.pieces)-1].Uninitialized = true
		return nil
	}
	piece, err := m.takeLocation()
	piece.Uninitialized = true
	m.pending = &piece
	return err
}

func (m *machine) endPiece(op Operation) error {
	piece, err := m.takeLocation()
	if err != nil {
		return err
	}
	piece.BitSize, piece.BitOffset = op.Operands[0], op.Operands[1]
	if op.Opcode == OpPiece {
		if piece.BitSize > math.MaxUint64/8 {
			return fmt.Errorf("%w: a piece of %d bytes", ErrInvalid, piece.BitSize)
		}
		piece.BitSize *= 8
	}
	if piece.BitSize > 0 {
		m.pieces = append(m.pieces, piece)
	}
	return nil
}

// location returns the outcome of a location description.
func (m *machine) location() ([]Piece, error) {
	if len(m.pieces) == 0 {
		piece, err := m.takeLocation()
		if err != nil {
			return nil, err
		}
		return []Piece{piece}, nil
	}
	if m.open || m.pending != nil {
		return nil, fmt.Errorf("%w: the last piece has no size", ErrInvalid)
	}
	return m.pieces, nil
}

// result returns the outcome of an expression that should compute one value.
func (m *machine) result() (value, error) {
	switch {
	case len(m.pieces) > 0:
	case m.pending == nil:
		return m.pop()
	case m.pending.Kind == InRegister:
		return m.register(m.pending.Register, m.genericType())
	case m.pending.Kind == Implicit && len(m.pending.Bytes) <= m.Format.addressSize():
		return fromBytes(m.genericType(), m.pending.Bytes), nil
	}
	return value{}, fmt.Errorf("%w: it describes a location where a value is needed", ErrInvalid)
}
