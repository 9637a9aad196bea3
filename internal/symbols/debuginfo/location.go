package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"math"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// A claim is what a static variable's DW_AT_location says, before any check against symbols.
type claim struct {
	kind       claimKind
	value      uint64 // the address or TLS offset
	expression []byte
	refusal    error // why a discarded or unreadable location cannot be used
}

type claimKind uint8

const (
	claimsNothing claimKind = iota
	claimsAddress
	claimsOffset   // in the TLS block
	claimsComputed // pieces, or a value
	claimsUnusable
)

var errDiscarded = fault.OptimizedOut.Errorf("the linker discarded it")

func (m *Module) claimOf(entry *die.Entry) claim {
	written, _ := entry.Block(dwarf.AttrLocation)
	if len(written) == 0 {
		return claim{}
	}
	unit := entry.UnitOf(dwarf.AttrLocation)
	expression, err := resolveIndexes(written, unit)
	if err == nil {
		expression, err = m.File.Standardize(expression)
	}
	if err != nil {
		return claim{kind: claimsUnusable, refusal: err}
	}

	// With a block at address 0, a thread-local's address is its offset.
	kind := claimsAddress
	probe := UnitContext(unit)
	probe.TLSAddress = func(offset uint64) (uint64, error) {
		kind = claimsOffset
		return offset, nil
	}
	pieces, err := probe.Locate(expression)
	switch {
	case err != nil && !errors.Is(err, dwarfeval.ErrUnavailable):
		return claim{kind: claimsUnusable, refusal: fault.Unreadable.Errorf("its DWARF location is damaged: %w", err)}
	case err != nil || len(pieces) > 1 || pieces[0].Kind != dwarfeval.InMemory || pieces[0].BitSize != 0:
		return claim{kind: claimsComputed, expression: expression}
	case pieces[0].Address >= math.MaxUint64-1:
		return claim{kind: claimsUnusable, refusal: errDiscarded}
	default:
		return claim{kind: kind, value: pieces[0].Address, expression: expression}
	}
}

// resolveIndexes replaces references to .debug_addr by what they refer to, so that the
// expression stands without its unit. One with branches must keep its length.
func resolveIndexes(expression []byte, unit *die.Unit) ([]byte, error) {
	var resolved []byte
	for op, err := range dwarfeval.Decode(expression, FormatOf(unit)) {
		if err != nil {
			return nil, fault.Unreadable.Errorf("its DWARF location is damaged: %w", err)
		}
		opcode, size := dwarfeval.OpConst8u, 8
		switch op.Opcode {
		case dwarfeval.OpBra, dwarfeval.OpSkip:
			return expression, nil
		case dwarfeval.OpAddrx, dwarfeval.OpGNUAddrIndex:
			opcode, size = dwarfeval.OpAddr, FormatOf(unit).AddressSize
		case dwarfeval.OpConstx, dwarfeval.OpGNUConstIndex:
		default:
			resolved = append(resolved, expression[op.Start:op.End]...)
			continue
		}
		operand, err := unit.Address(op.Operands[0])
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, operation(opcode, operand, size)...)
	}
	return resolved, nil
}

func operation(opcode dwarfeval.Opcode, operand uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64([]byte{byte(opcode)}, operand)[:1+size]
}

// FormatOf returns the operand sizes of a unit's expressions.
func FormatOf(unit *die.Unit) dwarfeval.Format {
	format := dwarfeval.Format{AddressSize: unit.AddressSize, OffsetSize: 4}
	if unit.Is64 {
		format.OffsetSize = 8
	}
	return format
}

// UnitContext returns a context that answers what an expression can ask about its unit.
func UnitContext(unit *die.Unit) *dwarfeval.Context {
	return &dwarfeval.Context{
		Format:  FormatOf(unit),
		Indexed: unit.Address,
		BaseType: func(offset uint64) (dwarfeval.BaseType, error) {
			entry, err := unit.EntryAt(offset)
			if err != nil {
				return dwarfeval.BaseType{}, err
			}
			encoding, _ := entry.Uint(dwarf.AttrEncoding)
			size, _ := entry.Uint(dwarf.AttrByteSize)
			return dwarfeval.BaseType{Encoding: int(encoding), Size: int(size)}, nil
		},
	}
}

// HasFixedSlot reports whether a local has one place in its frame for all of its scope,
// whether or not anything has been stored there yet.
func HasFixedSlot(variable *die.Entry) bool {
	location, _ := variable.Block(dwarf.AttrLocation)
	if len(location) == 0 {
		return false
	}
	first := dwarfeval.Opcode(location[0])
	return first == dwarfeval.OpFbreg || dwarfeval.OpBreg0 <= first && first <= dwarfeval.OpBreg31
}

// EntryAt returns the entry at an offset in .debug_info, as an expression of unit names it.
func (m *Module) EntryAt(unit *die.Unit, offset uint64) (*die.Entry, error) {
	if unit.IsSplit() {
		return nil, fault.OptimizedOut.Errorf("optimised out")
	}
	return m.dwarf.data.Entry(die.Ref(offset))
}
