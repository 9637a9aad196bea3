package dwarfeval

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/tlv/tlv/internal/base/cursor"
)

// Format gives the sizes that a unit's header sets. The zero Format is 32-bit DWARF for a
// 64-bit target.
type Format struct {
	AddressSize int // 4 or 8; zero means 8
	OffsetSize  int // 4, or 8 in 64-bit DWARF; zero means 4. In DWARF 2 it is the address size.
}

func (f Format) addressSize() int { return cmp.Or(f.AddressSize, 8) }
func (f Format) offsetSize() int  { return cmp.Or(f.OffsetSize, 4) }

func (f Format) check() error {
	for _, size := range []int{f.addressSize(), f.offsetSize()} {
		if size != 4 && size != 8 {
			return fmt.Errorf("%w: addresses or offsets of %d bytes", ErrUnsupported, size)
		}
	}
	return nil
}

// Operation is one decoded operation.
type Operation struct {
	Opcode Opcode
	// Operands are the numbers that follow the opcode. Signed ones are sign-extended.
	Operands [2]uint64
	// Block is the operand that is a run of bytes or a nested expression, if there is one.
	Block []byte
	// Start and End delimit the operation in its expression.
	Start, End int
}

// operand is the encoding of one operand.
type operand uint8

const (
	none operand = iota
	unknown
	u8
	u16
	u32
	u64
	uleb
	s8
	s16
	s32
	s64
	sleb
	address
	entry16 // the four entry forms refer to debugging information entries
	entry32
	entryULEB
	entryInSection
	block      // a ULEB length, then bytes
	shortBlock // a one-byte length, then bytes
	expression // a block that holds operations
	wasmIndex  // its form depends on the operand before it
)

// wasmFixedGlobal is a global whose index has four bytes, so that the linker can patch it.
const wasmFixedGlobal = 3

// Decode yields the operations of an expression in order. It ends after the first error.
func Decode(code []byte, format Format) iter.Seq2[Operation, error] {
	return func(yield func(Operation, error) bool) {
		for at := 0; at < len(code); {
			op, err := decodeAt(code, at, format)
			if !yield(op, err) || err != nil {
				return
			}
			at = op.End
		}
	}
}

func decodeAt(code []byte, at int, format Format) (Operation, error) {
	op := Operation{Opcode: Opcode(code[at]), Start: at}
	d := decoder{cursor.Cursor{Data: code, Pos: at + 1}, format}
	if err := format.check(); err != nil {
		d.Fail(err)
	}
	for i, form := range op.Opcode.syntax().operands {
		switch form {
		case block, expression:
			op.Block = d.Bytes(d.ULEB())
		case shortBlock:
			op.Block = d.Bytes(d.Fixed(1))
		case wasmIndex:
			op.Operands[i] = d.wasmIndex(op.Operands[0])
		default:
			op.Operands[i] = d.number(form)
		}
	}
	op.End = d.Pos
	return op, op.wrapError(d.err())
}

// wrapError adds the operation and its offset to an error.
func (op Operation) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v at byte %d: %w", op.Opcode, op.Start, err)
}

// decoder reads operands.
type decoder struct {
	cursor.Cursor
	format Format
}

func (d *decoder) number(form operand) uint64 {
	switch form {
	case u8, u16, u32, u64:
		return d.Fixed(1 << (form - u8))
	case s8, s16, s32, s64:
		return uint64(d.Signed(1 << (form - s8)))
	case uleb, entryULEB:
		return d.ULEB()
	case sleb:
		return uint64(d.SLEB())
	case address:
		return d.Fixed(d.format.addressSize())
	case entry16:
		return d.Fixed(2)
	case entry32:
		return d.Fixed(4)
	case entryInSection:
		return d.Fixed(d.format.offsetSize())
	case unknown:
		d.Fail(fmt.Errorf("%w: unknown opcode", ErrUnsupported))
		return 0
	default:
		return 0
	}
}

func (d *decoder) wasmIndex(space uint64) uint64 {
	if space == wasmFixedGlobal {
		return d.Fixed(4)
	}
	return d.ULEB()
}

// err returns the first failure as one of this package's errors.
func (d *decoder) err() error {
	switch cause := d.Cause(); {
	case errors.Is(cause, cursor.ErrShort):
		return fmt.Errorf("%w: its operand is cut short", ErrInvalid)
	case errors.Is(cause, cursor.ErrOverflow):
		return fmt.Errorf("%w: its operand exceeds 64 bits", ErrInvalid)
	default:
		return cause
	}
}

// Sprint formats an expression on one line, such as
// "DW_OP_const8u 16; DW_OP_form_tls_address". What cannot be decoded is explained in
// angle brackets.
func Sprint(code []byte, format Format) string {
	return sprint(code, format, 0)
}

func sprint(code []byte, format Format, depth int) string {
	var operations []string
	for op, err := range Decode(code, format) {
		if err != nil {
			operations = append(operations, "<"+err.Error()+">")
			break
		}
		operations = append(operations, op.text(format, depth))
	}
	return strings.Join(operations, "; ")
}

func (op Operation) text(format Format, depth int) string {
	text := op.Opcode.String()
	for i, form := range op.Opcode.syntax().operands {
		switch n := op.Operands[i]; form {
		case none:
		case s8, s16, s32, s64, sleb:
			text += fmt.Sprintf(" %d", int64(n))
		case address:
			text += fmt.Sprintf(" %#x", n)
		case entry16, entry32, entryULEB, entryInSection:
			text += fmt.Sprintf(" <%#x>", n)
		case block, shortBlock:
			text += fmt.Sprintf(" [% x]", op.Block)
		case expression:
			if depth == maxDepth {
				return text + "(<nested too deeply>)"
			}
			text += "(" + sprint(op.Block, format, depth+1) + ")"
		default:
			text += fmt.Sprintf(" %d", n)
		}
	}
	return text
}
