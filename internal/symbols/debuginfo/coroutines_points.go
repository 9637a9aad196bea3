package debuginfo

import (
	"debug/dwarf"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
)

const (
	// gccInitialIndex is that of the initial suspension point. gcc counts in twos.
	gccInitialIndex = 2
	// maxSuspensions bounds the points of one coroutine, and maxCoroutineCode its bytes.
	maxSuspensions   = 1024
	maxCoroutineCode = 16 << 20
)

// Suspension is a point at which a coroutine waits.
type Suspension struct {
	// Call has no line if the point was not found. PC is then the function's entry.
	Call Call
	PC   uint64
	// Guessed means that the line is that of the code next to the point, which has none of its own.
	Guessed bool
	// Initial means that the coroutine's body has not begun.
	Initial   bool
	Variables []FrameVariable
}

// A site is the code that suspends a coroutine.
type site struct {
	disasm.Suspension
	call    Call
	inRamp  bool
	guessed bool
}

// SuspendedAt returns the suspension point that has an index.
func (c *Coroutine) SuspendedAt(index uint64) (*Suspension, error) {
	if known := c.suspensions[index]; known != nil {
		return known, nil
	}
	at, err := c.siteOf(index)
	if err != nil {
		return nil, err
	}
	point := &Suspension{Call: c.Call, PC: c.Entry}
	point.Call.Line = 0
	if at != nil {
		point.Call, point.PC, point.Guessed = at.call, at.PC, at.guessed
	}
	if err := c.applyLabel(index, point); err != nil {
		return nil, err
	}
	point.Initial = c.isInitial(index, point.Call.Line)
	if point.Initial {
		// The ramp has the arguments. Unoptimized, the resume function tells where their copies are.
		if locals, _ := c.Locals(c.Call); slices.ContainsFunc(locals, func(l Local) bool { _, ok := fixedSlot(l.Entry); return ok }) {
			point.Call, at = c.Call, nil
		}
		point.Call.File, point.Call.Line, point.Guessed = c.Call.File, c.Call.Line, false
	}
	point.Variables, err = c.variablesAt(point, at)
	if err == nil {
		c.suspensions[index] = point
	}
	return point, err
}

// Ended returns what is left of a coroutine whose body has ended.
func (c *Coroutine) Ended() (*Suspension, error) {
	point := &Suspension{Call: c.Call, PC: c.Entry}
	point.Call.File, point.Call.Line = "", 0
	var err error
	point.Variables, err = c.variablesAt(point, nil)
	return point, err
}

func (c *Coroutine) isInitial(index uint64, line int) bool {
	switch {
	case c.gcc:
		return index <= gccInitialIndex
	case index > 0:
		return false
	}
	// clang gives no index to a point that it has optimized away.
	awaiter := c.initialAwaiter()
	return awaiter == "std::suspend_always" || awaiter != "std::suspend_never" && line == c.Call.Line
}

// applyLabel takes the line from the label that clang has had for a point since version 21, unless it was optimized away.
func (c *Coroutine) applyLabel(index uint64, point *Suspension) error {
	name := fmt.Sprint("__coro_resume_", index)
	for label, err := range c.Call.Scopes[0].Children() {
		if err != nil {
			return err
		}
		if line, _ := label.Uint(dwarf.AttrDeclLine); label.Tag == dwarf.TagLabel && line != 0 && label.String(dwarf.AttrName) == name {
			point.Call.File, point.Call.Line, point.Guessed = label.DeclFile(), int(line), false
		}
	}
	return nil
}

// siteOf returns nil if no code with a line is found that stores an index.
func (c *Coroutine) siteOf(index uint64) (*site, error) {
	if c.Index.Type == nil || index > maxSuspensions {
		return nil, nil
	}
	for _, guess := range []bool{false, true} {
		starts := []run{{guess: guess}, {guess: guess, index: index}, {guess: guess, ramp: true}}
		for earlier := uint64(1); earlier < index && !c.gcc; earlier++ {
			starts = append(starts, run{guess: guess, index: earlier})
		}
		all := c.reachable(starts).sites
		for _, inRamp := range []bool{false, true} {
			for _, at := range all {
				if at.Index != index || at.inRamp != inRamp {
					continue
				}
				if placed, err := c.place(&at, all); placed || err != nil {
					return &at, err
				}
			}
		}
	}
	return nil, nil
}
