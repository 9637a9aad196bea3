package dieindex

import (
	"debug/dwarf"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/tlv/tlv/internal/dwarf/die"
)

// choose says what the scan for this kind does with the entries of a shape.
func (k Kind) choose(s *die.Shape) die.Action {
	var action die.Action
	if k.mayList(s) {
		action |= die.Visit
	}
	if k.mayLieBelow(s) {
		action |= die.Descend
	}
	return action
}

func (k Kind) mayList(s *die.Shape) bool {
	declared := s.Has(dwarf.AttrDeclaration)
	switch k {
	case Variables:
		return s.Tag == dwarf.TagVariable && !declared && (!s.Has(dwarf.AttrLocation) || s.HasBlock(dwarf.AttrLocation))
	case Declarations:
		return (s.Tag == dwarf.TagVariable || s.Tag == dwarf.TagMember) && declared &&
			(s.Has(dwarf.AttrLinkageName) || s.Has(die.AttrMIPSLinkageName) || s.Has(dwarf.AttrConstValue))
	case Types:
		return (isClass(s.Tag) || s.Tag == dwarf.TagEnumerationType || s.Tag == dwarf.TagTypedef || s.Tag == dwarf.TagBaseType) &&
			!declared && !s.Has(dwarf.AttrSignature) && !s.Has(dwarf.AttrAbstractOrigin)
	case Enumerators:
		return s.Tag == dwarf.TagEnumerator
	default:
		return (s.Tag == dwarf.TagSubprogram || s.Tag == dwarf.TagInlinedSubroutine) && (s.Has(dwarf.AttrLowpc) || s.Has(dwarf.AttrRanges))
	}
}

func (k Kind) mayLieBelow(s *die.Shape) bool {
	switch s.Tag {
	case dwarf.TagInlinedSubroutine:
		return k == Functions
	case dwarf.TagEnumerationType:
		return k == Enumerators
	default:
		// Even a function's declaration can hold its local classes and statics.
		return true
	}
}

func isClass(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

// mayBeStatic reports whether a variable could have static storage.
func mayBeStatic(e *die.Entry, path []die.Ancestor) bool {
	location, _ := e.Block(dwarf.AttrLocation)
	if len(location) == 0 || len(path) == 0 {
		return true
	}
	if parent := path[len(path)-1].Tag; parent == dwarf.TagCompileUnit || parent == dwarf.TagNamespace {
		return true
	}
	return isStaticLocation(location, e.Unit.AddressSize)
}

// Opcodes that Delve has no names for.
const (
	opAddrx          = 0xa1
	opConstx         = 0xa2
	opGNUPushTLS     = 0xe0
	opWasmLocation   = 0xed
	opGNUAddrIndex   = 0xfb
	opGNUConstIndex  = 0xfc
	wasmRelocatedVar = 3 // the operand that names a global such as __tls_base
)

// isStaticLocation reports whether an expression starts from an address or a TLS offset. A
// local pointer that always holds such an address starts alike, but ends as a value.
func isStaticLocation(location []byte, addressSize int) bool {
	operand, isAddress := 0, false
	switch op.Opcode(location[0]) {
	case opWasmLocation:
		return len(location) > 1 && location[1] == wasmRelocatedVar
	case op.DW_OP_addr:
		operand, isAddress = addressSize, true
	case opAddrx, opGNUAddrIndex:
		operand, isAddress = lebLength(location[1:]), true
	case op.DW_OP_const4u:
		operand = 4
	case op.DW_OP_const8u:
		operand = 8
	case opConstx, opGNUConstIndex:
		operand = lebLength(location[1:])
	default:
		return false
	}
	rest := location[min(1+operand, len(location)):]
	if len(rest) > 0 && (op.Opcode(rest[0]) == op.DW_OP_form_tls_address || rest[0] == opGNUPushTLS) {
		rest, isAddress = rest[1:], true
	}
	// clang computes a value from a static that it has shrunk to one byte.
	return isAddress && (len(rest) == 0 || op.Opcode(rest[0]) == op.DW_OP_deref_size ||
		op.Opcode(rest[len(rest)-1]) != op.DW_OP_stack_value)
}

func lebLength(data []byte) int {
	for i, b := range data {
		if b < 0x80 {
			return i + 1
		}
	}
	return len(data)
}
