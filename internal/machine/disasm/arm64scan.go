package disasm

import "github.com/tlv/tlv/internal/machine"

func arm64Seeds(m *Module, in Code, start func(uint64)) {
	code := in.Bytes
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		w, pc := wordAt(code[at:]), in.Addr+uint64(at)
		switch {
		case w.is(readThreadPointer),
			w.is(adrp) && m.Pages[w.relativeAddress(pc)],
			(w.is(adr) || w.is(loadLiteral)) && m.References[w.relativeAddress(pc)].Model != "",
			w.is(moveZeroHigh) && m.LocalExec && w.field(5, 16)<<16 < m.BlockStart+m.BlockSize:
			start(pc)
		}
	}
}

func arm64IsJumpTarget(code Code, addr uint64) bool {
	last := addr
	for last < addr+jumpReach && wordAt(code.From(last)).is(nop) {
		last += instructionSize
	}
	near := code.around(addr)
	for at := 0; at < len(near.Bytes); at += instructionSize {
		if w := wordAt(near.Bytes[at:]); w.is(branchOrSystem) && w.jumpTarget(near.Addr+uint64(at))-addr <= last-addr {
			return true
		}
	}
	return false
}

// arm64Anchor knows that the dynamic models leave their result in x0.
func arm64Anchor(c *CPU, model machine.Model) (register int, from uint64) {
	switch model {
	case machine.GeneralDynamic:
		return 0, c.PC + 2*instructionSize // after the call
	case machine.Descriptor:
		return 0, c.PC + instructionSize
	}
	return int(wordAt(c.Code.From(c.PC)).d()), c.PC + instructionSize
}
