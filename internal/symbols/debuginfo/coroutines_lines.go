package debuginfo

import (
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
)

// place finds the line and the blocks of a site.
func (c *Coroutine) place(at *site, all []site) (bool, error) {
	pcs := []uint64{at.PC, at.Origin}
	if slices.ContainsFunc(all, func(other site) bool { return other.PC == at.PC && other.Index != at.Index }) {
		pcs = pcs[1:]       // several points share the store
		at.guessed = !c.gcc // clang drops the line of code that it merges
		if !c.gcc && !at.inRamp {
			if placed, err := c.placeBeforeJoin(at); placed || err != nil {
				return placed, err
			}
		}
	}
	for _, pc := range pcs {
		calls, err := c.functions.CallsAt(pc)
		if err != nil {
			return false, err
		}
		// In an inlined call, the store may be to another coroutine's frame.
		if call := calls[len(calls)-1]; pc != 0 && call.Line != 0 && len(call.Scopes) > 0 && (len(calls) == 1 || !at.inRamp) {
			at.call = call
			if c.gcc && at.Index > gccInitialIndex && c.atBrace(call) && c.lastLine != c.Call.Line {
				return c.placeByAwaiter(at)
			}
			return true, nil
		}
	}
	return false, nil
}

// atBrace reports whether a call is on the coroutine's first or last line, where gcc puts the code that it adds.
func (c *Coroutine) atBrace(call Call) bool {
	return call.Line == c.lastLine || call.Line == c.Call.Line
}

// placeByAwaiter takes a site's line from the call of the awaiter next to it.
func (c *Coroutine) placeByAwaiter(at *site) (bool, error) {
	var suspends Call
	for _, instruction := range c.around(at.PC) {
		calls, err := c.functions.CallsAt(instruction.Address)
		if err != nil {
			return false, err
		}
		call := calls[len(calls)-1]
		if call.Line != 0 && (inAwaiter(calls) || instruction.Flow == disasm.Call && !c.atBrace(call)) {
			at.call = call
			return true, nil
		}
		if instruction.Flow == disasm.Call && suspends.Line == 0 {
			if callee, _ := c.functions.CallsAt(instruction.Target); inAwaiter(callee[len(callee)-1:]) {
				suspends = call
			}
		}
	}
	// The await itself can share its line with a brace.
	if suspends.Line != 0 {
		at.call = suspends
	}
	return suspends.Line != 0, nil
}

// placeBeforeJoin takes the line of a site that shares its store from the last statement before that. It must be the line of
// an awaiter's inlined code, or one that also starts a run of code, as the line of an await does where the coroutine resumes.
func (c *Coroutine) placeBeforeJoin(at *site) (bool, error) {
	var last Call
	var pc uint64
	var awaits bool
	join := c.joinBetween(at.Origin, at.PC)
	for _, instruction := range c.around(at.Origin) {
		calls, err := c.functions.CallsAt(instruction.Address)
		if err != nil {
			return false, err
		}
		call, joined := calls[len(calls)-1], at.Origin <= at.PC && join <= instruction.Address
		if !joined && call.Line > last.Line {
			last, pc, awaits = call, instruction.Address, false
		}
		awaits = awaits || !joined && call.Line == last.Line && inAwaiter(calls)
	}
	if last.Line == 0 || !awaits && !c.startsCode(last.Line) {
		return false, nil
	}
	at.call, at.PC = last, pc
	return true, nil
}

// joinBetween returns the first instruction on the way from origin to a store that other code jumps to, or else the store.
// From there on, a line may be that of any point.
func (c *Coroutine) joinBetween(origin, store uint64) uint64 {
	join := store
	for _, code := range c.codeOf(c.Entry) {
		for instruction := range disasm.All(c.functions.file.Arch(), code.Bytes, code.Addr) {
			if instruction.Flow != disasm.Onward && origin < instruction.Target {
				join = min(join, instruction.Target)
			}
		}
	}
	return join
}

// startsCode reports whether an instruction that follows a jump has a line.
func (c *Coroutine) startsCode(line int) bool {
	for _, code := range c.codeOf(c.Entry) {
		for instruction := range disasm.All(c.functions.file.Arch(), code.Bytes, code.Addr) {
			if instruction.Flow == disasm.Onward || instruction.Flow == disasm.Call {
				continue
			}
			if calls, _ := c.functions.CallsAt(instruction.End()); calls[len(calls)-1].Line == line {
				return true
			}
		}
	}
	return false
}

// inAwaiter reports whether one of some calls is the first half of an await.
func inAwaiter(calls []Call) bool {
	return slices.ContainsFunc(calls, func(c Call) bool { return c.Function.Last() == "await_ready" || c.Function.Last() == "await_suspend" })
}

// around lists the instructions from pc up to a jump, and then those back to a jump or a call.
func (c *Coroutine) around(pc uint64) (near []disasm.Instruction) {
	for _, code := range c.codeOf(c.Entry) {
		all := slices.Collect(disasm.All(c.functions.file.Arch(), code.Bytes, code.Addr))
		at := slices.IndexFunc(all, func(i disasm.Instruction) bool { return i.Address == pc })
		for i := at; i >= 0 && i < len(all) && (all[i].Flow == disasm.Onward || all[i].Flow == disasm.Call); i++ {
			near = append(near, all[i])
		}
		for i := at - 1; i >= 0 && all[i].Flow == disasm.Onward; i-- {
			near = append(near, all[i])
		}
	}
	return near
}
