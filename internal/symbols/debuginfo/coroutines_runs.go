package debuginfo

import (
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// A run is one call of the ramp, or of the resume function with an index.
type run struct {
	ramp, guess       bool
	index             uint64
	avoidAt, avoidEnd uint64
}

// A reach is where some runs lead, at once or after other suspensions.
type reach struct {
	sites               []site
	incomplete, avoided bool // as in disasm.Outcome
}

func (r reach) untouched() bool { return !r.incomplete && !r.avoided }

func (r reach) includes(index uint64) bool {
	return slices.ContainsFunc(r.sites, func(s site) bool { return s.Index == index })
}

func (c *Coroutine) reachable(runs []run) (all reach) {
	for i := 0; i < len(runs); i++ {
		outcome := c.follow(runs[i])
		all.incomplete, all.avoided = all.incomplete || outcome.Incomplete, all.avoided || outcome.Avoided
		for _, suspension := range outcome.Suspensions {
			all.sites = append(all.sites, site{Suspension: suspension, inRamp: runs[i].ramp})
			next := runs[i]
			next.ramp, next.index = false, suspension.Index
			if next.index <= maxSuspensions && !slices.Contains(runs, next) {
				runs = append(runs, next)
			}
		}
	}
	return all
}

func (c *Coroutine) follow(r run) disasm.Outcome {
	if outcome, ok := c.runs[r]; ok {
		return outcome
	}
	entry, ok := c.Entry, true
	if r.ramp {
		entry, ok = c.ramp()
	}
	file, native := c.functions.file.(*elffile.File)
	code := c.codeOf(entry)
	if !ok || !native || len(code) == 0 {
		return disasm.Outcome{Incomplete: true}
	}
	size, _ := c.Index.Type.Sizeof()
	constants, _ := file.Section(".rodata")
	c.runs[r] = disasm.Resumption{
		Code: code, Entry: entry, Constants: disasm.Code{Addr: constants.Addr, Bytes: constants.Data},
		IndexAt: c.Index.Offset, IndexSize: size, Index: r.index,
		Ramp: r.ramp, AvoidAt: r.avoidAt, AvoidEnd: r.avoidEnd, GuessJumps: r.guess,
	}.Follow(file.Arch())
	return c.runs[r]
}

// codeOf returns nothing if a function's code cannot be read.
func (c *Coroutine) codeOf(entry uint64) (all []disasm.Code) {
	function, _ := c.functions.functionAt(entry)
	if function == nil {
		return nil
	}
	ranges, _ := function.Ranges()
	for _, r := range ranges {
		code := disasm.Code{Addr: r[0], Bytes: make([]byte, min(r[1]-r[0], maxCoroutineCode))}
		if c.functions.file.ReadImage(code.Addr, code.Bytes) != nil {
			return nil
		}
		all = append(all, code)
	}
	return all
}

// setBefore reports whether every way from a coroutine's start to a suspension point writes a slot, or passes on its address.
func (c *Coroutine) setBefore(index, offset, size uint64) bool {
	_, hasRamp := c.ramp()
	if !c.gcc && !hasRamp && !c.isInitial(0, 0) {
		return false
	}
	for _, guess := range []bool{false, true} {
		if c.reachable([]run{{ramp: hasRamp, guess: guess}}).includes(index) {
			unset := c.reachable([]run{{ramp: hasRamp, guess: guess, avoidAt: offset, avoidEnd: offset + size}})
			return !unset.incomplete && !unset.includes(index)
		}
	}
	return false
}
