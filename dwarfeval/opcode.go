package dwarfeval

import "fmt"

// Opcode is the first byte of an operation.
type Opcode byte

// The opcodes of DWARF 5 and its GNU and WebAssembly extensions. The literal and register
// families run from 0 to 31; only their ends are named.
const (
	OpAddr               Opcode = 0x03
	OpDeref              Opcode = 0x06
	OpConst1u            Opcode = 0x08
	OpConst1s            Opcode = 0x09
	OpConst2u            Opcode = 0x0a
	OpConst2s            Opcode = 0x0b
	OpConst4u            Opcode = 0x0c
	OpConst4s            Opcode = 0x0d
	OpConst8u            Opcode = 0x0e
	OpConst8s            Opcode = 0x0f
	OpConstu             Opcode = 0x10
	OpConsts             Opcode = 0x11
	OpDup                Opcode = 0x12
	OpDrop               Opcode = 0x13
	OpOver               Opcode = 0x14
	OpPick               Opcode = 0x15
	OpSwap               Opcode = 0x16
	OpRot                Opcode = 0x17
	OpXderef             Opcode = 0x18
	OpAbs                Opcode = 0x19
	OpAnd                Opcode = 0x1a
	OpDiv                Opcode = 0x1b
	OpMinus              Opcode = 0x1c
	OpMod                Opcode = 0x1d
	OpMul                Opcode = 0x1e
	OpNeg                Opcode = 0x1f
	OpNot                Opcode = 0x20
	OpOr                 Opcode = 0x21
	OpPlus               Opcode = 0x22
	OpPlusUconst         Opcode = 0x23
	OpShl                Opcode = 0x24
	OpShr                Opcode = 0x25
	OpShra               Opcode = 0x26
	OpXor                Opcode = 0x27
	OpBra                Opcode = 0x28
	OpEq                 Opcode = 0x29
	OpGe                 Opcode = 0x2a
	OpGt                 Opcode = 0x2b
	OpLe                 Opcode = 0x2c
	OpLt                 Opcode = 0x2d
	OpNe                 Opcode = 0x2e
	OpSkip               Opcode = 0x2f
	OpLit0               Opcode = 0x30
	OpLit31              Opcode = 0x4f
	OpReg0               Opcode = 0x50
	OpReg31              Opcode = 0x6f
	OpBreg0              Opcode = 0x70
	OpBreg31             Opcode = 0x8f
	OpRegx               Opcode = 0x90
	OpFbreg              Opcode = 0x91
	OpBregx              Opcode = 0x92
	OpPiece              Opcode = 0x93
	OpDerefSize          Opcode = 0x94
	OpXderefSize         Opcode = 0x95
	OpNop                Opcode = 0x96
	OpPushObjectAddress  Opcode = 0x97
	OpCall2              Opcode = 0x98
	OpCall4              Opcode = 0x99
	OpCallRef            Opcode = 0x9a
	OpFormTLSAddress     Opcode = 0x9b
	OpCallFrameCFA       Opcode = 0x9c
	OpBitPiece           Opcode = 0x9d
	OpImplicitValue      Opcode = 0x9e
	OpStackValue         Opcode = 0x9f
	OpImplicitPointer    Opcode = 0xa0
	OpAddrx              Opcode = 0xa1
	OpConstx             Opcode = 0xa2
	OpEntryValue         Opcode = 0xa3
	OpConstType          Opcode = 0xa4
	OpRegvalType         Opcode = 0xa5
	OpDerefType          Opcode = 0xa6
	OpXderefType         Opcode = 0xa7
	OpConvert            Opcode = 0xa8
	OpReinterpret        Opcode = 0xa9
	OpGNUPushTLSAddress  Opcode = 0xe0
	OpWASMLocation       Opcode = 0xed
	OpGNUUninit          Opcode = 0xf0
	OpGNUImplicitPointer Opcode = 0xf2
	OpGNUEntryValue      Opcode = 0xf3
	OpGNUConstType       Opcode = 0xf4
	OpGNURegvalType      Opcode = 0xf5
	OpGNUDerefType       Opcode = 0xf6
	OpGNUConvert         Opcode = 0xf7
	OpGNUReinterpret     Opcode = 0xf9
	OpGNUParameterRef    Opcode = 0xfa
	OpGNUAddrIndex       Opcode = 0xfb
	OpGNUConstIndex      Opcode = 0xfc
	OpGNUVariableValue   Opcode = 0xfd
)

// String returns the name that the specification uses, such as "DW_OP_addr".
func (o Opcode) String() string { return "DW_OP_" + o.syntax().name }

// syntax is how an operation is spelled and encoded.
type syntax struct {
	name     string
	operands [2]operand
}

func (o Opcode) syntax() syntax {
	switch {
	case o.isLiteral():
		return syntax{name: fmt.Sprintf("lit%d", o-OpLit0)}
	case o.isRegister():
		return syntax{name: fmt.Sprintf("reg%d", o-OpReg0)}
	case o.isBased():
		return syntax{fmt.Sprintf("breg%d", o-OpBreg0), [2]operand{sleb}}
	case syntaxes[o].name == "":
		return syntax{fmt.Sprintf("%#02x", byte(o)), [2]operand{unknown}}
	}
	return syntaxes[o]
}

func (o Opcode) isLiteral() bool  { return OpLit0 <= o && o <= OpLit31 }
func (o Opcode) isRegister() bool { return OpReg0 <= o && o <= OpReg31 }
func (o Opcode) isBased() bool    { return OpBreg0 <= o && o <= OpBreg31 }

var syntaxes = [256]syntax{
	OpAddr:               {"addr", [2]operand{address}},
	OpDeref:              {name: "deref"},
	OpConst1u:            {"const1u", [2]operand{u8}},
	OpConst1s:            {"const1s", [2]operand{s8}},
	OpConst2u:            {"const2u", [2]operand{u16}},
	OpConst2s:            {"const2s", [2]operand{s16}},
	OpConst4u:            {"const4u", [2]operand{u32}},
	OpConst4s:            {"const4s", [2]operand{s32}},
	OpConst8u:            {"const8u", [2]operand{u64}},
	OpConst8s:            {"const8s", [2]operand{s64}},
	OpConstu:             {"constu", [2]operand{uleb}},
	OpConsts:             {"consts", [2]operand{sleb}},
	OpDup:                {name: "dup"},
	OpDrop:               {name: "drop"},
	OpOver:               {name: "over"},
	OpPick:               {"pick", [2]operand{u8}},
	OpSwap:               {name: "swap"},
	OpRot:                {name: "rot"},
	OpXderef:             {name: "xderef"},
	OpAbs:                {name: "abs"},
	OpAnd:                {name: "and"},
	OpDiv:                {name: "div"},
	OpMinus:              {name: "minus"},
	OpMod:                {name: "mod"},
	OpMul:                {name: "mul"},
	OpNeg:                {name: "neg"},
	OpNot:                {name: "not"},
	OpOr:                 {name: "or"},
	OpPlus:               {name: "plus"},
	OpPlusUconst:         {"plus_uconst", [2]operand{uleb}},
	OpShl:                {name: "shl"},
	OpShr:                {name: "shr"},
	OpShra:               {name: "shra"},
	OpXor:                {name: "xor"},
	OpBra:                {"bra", [2]operand{s16}},
	OpEq:                 {name: "eq"},
	OpGe:                 {name: "ge"},
	OpGt:                 {name: "gt"},
	OpLe:                 {name: "le"},
	OpLt:                 {name: "lt"},
	OpNe:                 {name: "ne"},
	OpSkip:               {"skip", [2]operand{s16}},
	OpRegx:               {"regx", [2]operand{uleb}},
	OpFbreg:              {"fbreg", [2]operand{sleb}},
	OpBregx:              {"bregx", [2]operand{uleb, sleb}},
	OpPiece:              {"piece", [2]operand{uleb}},
	OpDerefSize:          {"deref_size", [2]operand{u8}},
	OpXderefSize:         {"xderef_size", [2]operand{u8}},
	OpNop:                {name: "nop"},
	OpPushObjectAddress:  {name: "push_object_address"},
	OpCall2:              {"call2", [2]operand{entry16}},
	OpCall4:              {"call4", [2]operand{entry32}},
	OpCallRef:            {"call_ref", [2]operand{entryInSection}},
	OpFormTLSAddress:     {name: "form_tls_address"},
	OpCallFrameCFA:       {name: "call_frame_cfa"},
	OpBitPiece:           {"bit_piece", [2]operand{uleb, uleb}},
	OpImplicitValue:      {"implicit_value", [2]operand{block}},
	OpStackValue:         {name: "stack_value"},
	OpImplicitPointer:    {"implicit_pointer", [2]operand{entryInSection, sleb}},
	OpAddrx:              {"addrx", [2]operand{uleb}},
	OpConstx:             {"constx", [2]operand{uleb}},
	OpEntryValue:         {"entry_value", [2]operand{expression}},
	OpConstType:          {"const_type", [2]operand{entryULEB, shortBlock}},
	OpRegvalType:         {"regval_type", [2]operand{uleb, entryULEB}},
	OpDerefType:          {"deref_type", [2]operand{u8, entryULEB}},
	OpXderefType:         {"xderef_type", [2]operand{u8, entryULEB}},
	OpConvert:            {"convert", [2]operand{entryULEB}},
	OpReinterpret:        {"reinterpret", [2]operand{entryULEB}},
	OpGNUPushTLSAddress:  {name: "GNU_push_tls_address"},
	OpWASMLocation:       {"WASM_location", [2]operand{u8, wasmIndex}},
	OpGNUUninit:          {name: "GNU_uninit"},
	OpGNUImplicitPointer: {"GNU_implicit_pointer", [2]operand{entryInSection, sleb}},
	OpGNUEntryValue:      {"GNU_entry_value", [2]operand{expression}},
	OpGNUConstType:       {"GNU_const_type", [2]operand{entryULEB, shortBlock}},
	OpGNURegvalType:      {"GNU_regval_type", [2]operand{uleb, entryULEB}},
	OpGNUDerefType:       {"GNU_deref_type", [2]operand{u8, entryULEB}},
	OpGNUConvert:         {"GNU_convert", [2]operand{entryULEB}},
	OpGNUReinterpret:     {"GNU_reinterpret", [2]operand{entryULEB}},
	OpGNUParameterRef:    {"GNU_parameter_ref", [2]operand{entry32}},
	OpGNUAddrIndex:       {"GNU_addr_index", [2]operand{uleb}},
	OpGNUConstIndex:      {"GNU_const_index", [2]operand{uleb}},
	OpGNUVariableValue:   {"GNU_variable_value", [2]operand{entryInSection}},
}
