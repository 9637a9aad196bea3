package dieindex

import (
	"debug/dwarf"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// choose says what the scan for these kinds does with the entries of an abbreviation.
func (ks kinds) choose(s *die.Abbrev) die.Action {
	var action die.Action
	for k := range kindCount {
		if ks.has(k) && k.mayList(s) {
			action |= die.Visit
		}
		if ks.has(k) && k.mayBeInside(s) {
			action |= die.Descend
		}
	}
	return action
}

// kindOf returns the one kind that may list an entry that was chosen.
func kindOf(e *die.Entry) Kind {
	switch e.Tag {
	case dwarf.TagVariable, dwarf.TagMember:
		if e.Has(dwarf.AttrDeclaration) {
			return Declarations
		}
		return Variables
	case dwarf.TagCommonDwarfBlock:
		return Variables
	case dwarf.TagEnumerator:
		return Enumerators
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
		return Functions
	default:
		return Types
	}
}

func (k Kind) mayList(s *die.Abbrev) bool {
	declared := s.Has(dwarf.AttrDeclaration)
	switch k {
	case Variables:
		return s.Tag == dwarf.TagCommonDwarfBlock ||
			s.Tag == dwarf.TagVariable && !declared && (!s.Has(dwarf.AttrLocation) || s.HasBlock(dwarf.AttrLocation))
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

func (k Kind) mayBeInside(s *die.Abbrev) bool {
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
	return isStaticLocation(withoutEmptyPieces(location), e.Unit.AddressSize) || inNestedFunction(path)
}

// Unnamed is the name under which the Variables index lists structured bindings and gcc's anonymous unions.
const Unnamed = ""

// mayBeUnnamedStatic leaves out clang's string literals, and the temporaries of functions.
func mayBeUnnamedStatic(e *die.Entry, path []die.Ancestor) bool {
	location, _ := e.Block(dwarf.AttrLocation)
	if len(location) == 0 {
		return len(path) > 0 && (path[len(path)-1].Tag == dwarf.TagCompileUnit || path[len(path)-1].Tag == dwarf.TagNamespace)
	}
	last := dwarfeval.Opcode(location[len(location)-1])
	return last == dwarfeval.OpFormTLSAddress || last == dwarfeval.OpGNUPushTLSAddress
}

// inNestedFunction reports whether a variable is in a function that lies directly in another, as gcc's OpenMP
// regions do. Without optimization, gcc gives their thread-locals a false location in the stack frame.
func inNestedFunction(path []die.Ancestor) bool {
	functions := 0
	for i := len(path) - 1; i >= 0 && (path[i].Tag == dwarf.TagSubprogram || path[i].Tag == dwarf.TagLexDwarfBlock); i-- {
		if path[i].Tag == dwarf.TagSubprogram {
			functions++
		}
	}
	return functions > 1
}

// withoutEmptyPieces skips the first members of a static that clang has split, if they have no storage.
func withoutEmptyPieces(location []byte) []byte {
	for c := (cursor.Cursor{Data: location}); ; {
		switch op := dwarfeval.Opcode(c.Byte()); {
		case op == dwarfeval.OpPiece:
			c.ULEB()
			if !c.More() {
				return location
			}
			location = c.Data[c.Pos:]
		case op == dwarfeval.OpConstu || op == dwarfeval.OpConsts:
			c.ULEB()
		case op != dwarfeval.OpStackValue && (op < dwarfeval.OpLit0 || op > dwarfeval.OpLit31):
			return location
		}
	}
}

// isStaticLocation reports whether an expression starts from an address or a TLS offset. A
// local pointer that always holds such an address starts the same way, but ends with DW_OP_stack_value.
func isStaticLocation(location []byte, addressSize int) bool {
	const wasmFixedGlobal = 3 // the operand that names a global such as __tls_base
	c, isAddress := cursor.Cursor{Data: location}, false
	switch op := dwarfeval.Opcode(c.Byte()); op {
	case dwarfeval.OpWASMLocation:
		return c.Byte() == wasmFixedGlobal
	case dwarfeval.OpAddr:
		c.Bytes(uint64(addressSize))
		isAddress = true
	case dwarfeval.OpAddrx, dwarfeval.OpGNUAddrIndex, dwarfeval.OpConstx, dwarfeval.OpGNUConstIndex:
		c.ULEB()
		isAddress = op == dwarfeval.OpAddrx || op == dwarfeval.OpGNUAddrIndex
	case dwarfeval.OpConst4u:
		c.Bytes(4)
	case dwarfeval.OpConst8u:
		c.Bytes(8)
	default:
		return false
	}
	next := dwarfeval.Opcode(c.Byte())
	if next == dwarfeval.OpFormTLSAddress || next == dwarfeval.OpGNUPushTLSAddress {
		next, isAddress = dwarfeval.Opcode(c.Byte()), true
	}
	// clang computes a value from a static that it has shrunk to one byte.
	return isAddress && (c.Failed() || next == dwarfeval.OpDerefSize || dwarfeval.Opcode(location[len(location)-1]) != dwarfeval.OpStackValue)
}
