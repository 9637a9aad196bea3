package dwarfeval

import (
	"fmt"
	"strings"
)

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
