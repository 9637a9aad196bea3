package unwind

import (
	"maps"

	"github.com/tlv/tlv/internal/base/fault"
)

const (
	maxRegister   = 255 // both architectures number theirs below 150
	maxRemembered = 256 // compilers nest DW_CFA_remember_state once or twice
)

// The call-frame instructions. The first three hold an operand in their low six bits.
const (
	cfaAdvanceLoc = 0x40
	cfaOffset     = 0x80
	cfaRestore    = 0xc0
	cfaOperand    = 0x3f

	cfaNop                    = 0x00
	cfaSetLoc                 = 0x01
	cfaAdvanceLoc1            = 0x02
	cfaAdvanceLoc2            = 0x03
	cfaAdvanceLoc4            = 0x04
	cfaOffsetExtended         = 0x05
	cfaRestoreExtended        = 0x06
	cfaUndefined              = 0x07
	cfaSameValue              = 0x08
	cfaRegister               = 0x09
	cfaRememberState          = 0x0a
	cfaRestoreState           = 0x0b
	cfaDefCFA                 = 0x0c
	cfaDefCFARegister         = 0x0d
	cfaDefCFAOffset           = 0x0e
	cfaDefCFAExpression       = 0x0f
	cfaExpression             = 0x10
	cfaOffsetExtendedSF       = 0x11
	cfaDefCFASF               = 0x12
	cfaDefCFAOffsetSF         = 0x13
	cfaValOffset              = 0x14
	cfaValOffsetSF            = 0x15
	cfaValExpression          = 0x16
	cfaNegateRAStateWithPC    = 0x2c
	cfaNegateRAState          = 0x2d
	cfaArgsSize               = 0x2e
	cfaNegativeOffsetExtended = 0x2f
)

// ruleKind says how the caller's value of a register is found.
type ruleKind uint8

const (
	undefined    ruleKind = iota
	sameValue             // this frame has not changed it
	atOffset              // it is saved at CFA + offset
	isOffset              // it is CFA + offset
	inRegister            // it is another register, plus offset
	atExpression          // it is saved at the address that the expression gives
	isExpression          // it is what the expression gives
)

type rule struct {
	kind       ruleKind
	register   int
	offset     uint64
	expression []byte
	anchor     []byte // of atExpression: see anchorSaves
}

// row holds the rules at one instruction.
type row struct {
	*cie
	cfa       rule
	registers map[int]rule
	signed    bool // the return address carries an authentication code
}

func (r row) clone() row {
	r.registers = maps.Clone(r.registers)
	return r
}

// interpreter runs a call-frame program.
type interpreter struct {
	reader
	row
	function, location uint64
	initial            map[int]rule
	remembered         []row
}

func (f *fde) rowAt(pc uint64) (*row, error) {
	in := interpreter{row: row{cie: f.cie, registers: map[int]rule{}}, function: f.start, location: f.start}
	for _, program := range []reader{f.program, f.instructions} {
		in.initial = maps.Clone(in.registers)
		for in.reader = program; in.More() && in.location <= pc; {
			before := in.location
			if in.execute(in.Fixed(1)); in.location != before {
				in.anchorSaves()
			}
		}
		if in.Failed() {
			return nil, in.Err()
		}
	}
	return new(in.row), nil
}

func (c *reader) register() int {
	number := c.ULEB()
	if number > maxRegister {
		c.Failf("there is no register %d", number)
		return 0
	}
	return int(number)
}

func (in *interpreter) execute(op uint64) {
	switch operand := op & cfaOperand; op &^ cfaOperand {
	case cfaAdvanceLoc:
		in.location += operand * in.codeFactor
	case cfaOffset:
		in.registers[int(operand)] = rule{kind: atOffset, offset: in.ULEB() * in.dataFactor}
	case cfaRestore:
		in.restore(int(operand))
	default:
		in.executeExtended(op)
	}
}

func (in *interpreter) executeExtended(op uint64) {
	switch op {
	case cfaNop:
	case cfaArgsSize:
		in.ULEB()
	case cfaSetLoc:
		in.location = in.pointer(in.pointers, in.function)
	case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
		in.location += in.Fixed(1<<(op-cfaAdvanceLoc1)) * in.codeFactor
	case cfaRestoreExtended:
		in.restore(in.register())
	case cfaRememberState:
		in.rememberState()
	case cfaRestoreState:
		in.restoreState()
	case cfaNegateRAState, cfaNegateRAStateWithPC:
		in.signed = !in.signed
	case cfaDefCFA, cfaDefCFASF, cfaDefCFARegister, cfaDefCFAOffset, cfaDefCFAOffsetSF, cfaDefCFAExpression:
		in.defineCFA(op)
	default:
		number := in.register()
		in.registers[number] = in.readRule(op)
	}
}

func (in *interpreter) defineCFA(op uint64) {
	switch op {
	case cfaDefCFA:
		in.cfa = rule{kind: inRegister, register: in.register(), offset: in.ULEB()}
	case cfaDefCFASF:
		in.cfa = rule{kind: inRegister, register: in.register(), offset: uint64(in.SLEB()) * in.dataFactor}
	case cfaDefCFARegister:
		in.cfa.kind, in.cfa.register = inRegister, in.register()
	case cfaDefCFAOffset:
		in.setCFAOffset(in.ULEB())
	case cfaDefCFAOffsetSF:
		in.setCFAOffset(uint64(in.SLEB()) * in.dataFactor)
	case cfaDefCFAExpression:
		// The offset stays: assembly code goes back to it with DW_CFA_def_cfa_register alone.
		in.cfa.kind, in.cfa.expression = isExpression, in.Bytes(in.ULEB())
	}
}

// setCFAOffset also ends a rule that depends on the vector length: gcc 12 says no more than the new offset
// once an epilogue has dropped its scalable vectors.
func (in *interpreter) setCFAOffset(offset uint64) {
	if base, ok := scaledBase(in.cfa.expression); ok && in.cfa.kind == isExpression {
		in.cfa = rule{kind: inRegister, register: base}
	}
	in.cfa.offset = offset
}

func (in *interpreter) readRule(op uint64) rule {
	switch op {
	case cfaUndefined:
		return rule{kind: undefined}
	case cfaSameValue:
		return rule{kind: sameValue}
	case cfaRegister:
		return rule{kind: inRegister, register: in.register()}
	case cfaOffsetExtended:
		return rule{kind: atOffset, offset: in.ULEB() * in.dataFactor}
	case cfaOffsetExtendedSF:
		return rule{kind: atOffset, offset: uint64(in.SLEB()) * in.dataFactor}
	case cfaNegativeOffsetExtended:
		return rule{kind: atOffset, offset: -in.ULEB() * in.dataFactor}
	case cfaValOffset:
		return rule{kind: isOffset, offset: in.ULEB() * in.dataFactor}
	case cfaValOffsetSF:
		return rule{kind: isOffset, offset: uint64(in.SLEB()) * in.dataFactor}
	case cfaExpression:
		return rule{kind: atExpression, expression: in.Bytes(in.ULEB())}
	case cfaValExpression:
		return rule{kind: isExpression, expression: in.Bytes(in.ULEB())}
	}
	in.Fail(fault.Unsupported.Errorf("call-frame instruction %#x", op))
	return rule{}
}

func (in *interpreter) restore(number int) {
	if initial, ok := in.initial[number]; ok {
		in.registers[number] = initial
	} else {
		delete(in.registers, number)
	}
}

// rememberState saves the CFA's rule too, as compilers expect.
func (in *interpreter) rememberState() {
	if len(in.remembered) == maxRemembered {
		in.Failf("more than %d states are remembered", maxRemembered)
	}
	in.remembered = append(in.remembered, in.clone())
}

func (in *interpreter) restoreState() {
	last := len(in.remembered) - 1
	if last < 0 {
		in.Failf("no state was remembered")
		return
	}
	in.row, in.remembered = in.remembered[last], in.remembered[:last]
}
