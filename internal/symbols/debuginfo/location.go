package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// A staticLocation is a static variable's DW_AT_location, before it is checked against the symbols.
type staticLocation struct {
	kind       locationKind
	value      uint64 // the address or TLS offset
	expression []byte
	parts      []storagePart // of a computed location
	err        error         // why a discarded or unreadable location cannot be used
}

type locationKind uint8

const (
	noLocation locationKind = iota
	atAddress
	atTLSOffset      // in the TLS block
	computedLocation // pieces, or a value
	badLocation
)

var errDiscarded = fault.OptimizedOut.Errorf("the linker discarded it")

func locationOf(file object.File, entry *die.Entry) staticLocation {
	written, _ := entry.Block(dwarf.AttrLocation)
	if len(written) == 0 {
		return staticLocation{}
	}
	unit := entry.UnitOf(dwarf.AttrLocation)
	expression, err := resolveIndexes(written, unit)
	if err == nil {
		expression, err = file.Standardize(expression)
	}
	if err != nil {
		return staticLocation{kind: badLocation, err: err}
	}

	// With a block at address 0, a thread-local's address is its offset.
	kind := atAddress
	probe := UnitContext(unit)
	probe.TLSAddress = func(offset uint64) (uint64, error) {
		kind = atTLSOffset
		return offset, nil
	}
	pieces, err := probe.Locate(expression)
	switch {
	case err != nil && !errors.Is(err, dwarfeval.ErrUnavailable):
		return staticLocation{kind: badLocation, err: fault.Unreadable.Errorf("its DWARF location is damaged: %w", err)}
	case err != nil || len(pieces) > 1 || pieces[0].Kind != dwarfeval.InMemory || pieces[0].BitSize != 0:
		parts := partsOf(expression, unit)
		if slices.Contains(parts, storagePart{object.Data, 0}) {
			return staticLocation{kind: badLocation, err: errDiscarded}
		}
		return staticLocation{kind: computedLocation, expression: expression, parts: parts}
	case pieces[0].Address >= math.MaxUint64-1:
		return staticLocation{kind: badLocation, err: errDiscarded}
	default:
		return staticLocation{kind: kind, value: pieces[0].Address, expression: expression}
	}
}

// resolveIndexes replaces indexes into .debug_addr with their values, so that the expression can be evaluated
// without its unit. An expression with branches must keep its length, and is left alone.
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

// UnitContext returns an evaluation context with a unit's format, address table and base types.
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
