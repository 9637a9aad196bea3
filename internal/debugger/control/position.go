package control

import (
	"slices"

	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// A position is what the debug information says of an address.
type position struct {
	module *program.Module
	// calls are the function and the inlined calls in it, outermost first. A depth counts them from 1.
	calls      []debuginfo.Call
	statements []debuginfo.Statement
}

// positionOf treats code whose debug information cannot be read like code that has none.
func (c *Controller) positionOf(pc uint64) position {
	m, info := c.session.InfoAt(pc)
	if info == nil {
		return position{module: m}
	}
	calls, _ := info.Functions.CallsAt(pc - m.Bias)
	statements, _ := info.Lines.StatementsAt(pc - m.Bias)
	at := position{m, slices.Clone(calls), statements}
	slices.Reverse(at.calls)
	return at
}

// hasLines reports whether the code belongs to a function that has line information.
func (p position) hasLines() bool {
	return len(p.calls) > 0 && len(p.calls[0].Scopes) > 0 && p.calls[len(p.calls)-1].File != ""
}

// commonDepth returns the depth to which two positions are in the same calls.
func (p position) commonDepth(other position) (depth int) {
	if p.module != other.module || !p.hasLines() || !other.hasLines() {
		return 0
	}
	for depth < min(len(p.calls), len(other.calls)) && p.calls[depth].Scopes[0].Ref == other.calls[depth].Scopes[0].Ref {
		depth++
	}
	return depth
}

// statementIn returns the last statement that starts here in the call at a depth.
func (p position) statementIn(depth int) (debuginfo.Statement, bool) {
	for _, statement := range slices.Backward(p.statements) {
		if statement.Depth == depth {
			return statement, true
		}
	}
	return debuginfo.Statement{}, false
}

// lineIn returns the current line of the call at a depth.
func (p position) lineIn(depth int) (file string, line int) {
	if statement, ok := p.statementIn(depth); ok {
		return statement.File, statement.Line
	}
	return p.calls[depth-1].File, p.calls[depth-1].Line
}

func (c *Controller) instructionAt(addr uint64) (disasm.Instruction, error) {
	target := c.session.Target
	code, err := disasm.Fetch(target.ReadMemory, addr, disasm.MaxLength)
	if err != nil {
		return disasm.Instruction{}, err
	}
	return disasm.Decode(target.Arch(), code, addr), nil
}
