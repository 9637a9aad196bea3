package debuginfo

import (
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Where two identical functions need different addresses, gcc makes one a wrapper that jumps to the other.
// The wrapper's entry has no address, and the unit's own calls skip it.

// maxWrapper is the size of a jump and a landing pad, with room to spare.
const maxWrapper = 16

// RunningAt is FoldedAt for a frame: it adds the functions whose wrappers lead to the code.
func (fs *Functions) RunningAt(pc uint64) ([]Candidate, error) {
	candidates, err := fs.FoldedAt(pc)
	if err != nil {
		return nil, err
	}
	function, err := fs.functionAt(pc)
	if function == nil || !strings.HasPrefix(function.Unit.Producer, "GNU C") {
		return candidates, err
	}
	ranges, err := function.Ranges()
	if err != nil {
		return nil, err
	}
	jumps, err := fs.jumpsBetweenFunctions(function.Unit)
	if err != nil {
		return nil, err
	}
	var wrappers []Candidate
	for _, jump := range jumps[ranges[0][0]] {
		symbol, ok := fs.file.Symbols().At(jump)
		if !ok || symbol.Kind != object.Function || symbol.Size > maxWrapper {
			continue
		}
		if described, err := fs.functionAt(jump); described != nil || err != nil {
			continue // a tail call that the source makes
		}
		c, err := fs.unplaced(symbol, function.Unit, []Candidate{{entry: function}})
		if err != nil {
			return nil, err
		}
		if c.entry != nil {
			c.wrapper = true
			wrappers = append(wrappers, c)
		}
	}
	if len(wrappers) > 0 && len(candidates) == 0 {
		symbol, _ := fs.file.Symbols().At(ranges[0][0])
		name, err := fs.nameOf(function)
		return append(wrappers, Candidate{Name: name, symbol: symbol, entry: function, placed: true}), err
	}
	return slices.Concat(candidates, wrappers), nil
}

// jumpsBetweenFunctions returns, by target, the jumps in the short stretches of a unit's code that no function's entry covers.
func (fs *Functions) jumpsBetweenFunctions(unit *die.Unit) (map[uint64][]uint64, error) {
	if jumps, known := fs.jumps[unit]; known {
		return jumps, nil
	}
	code, err := unit.Ranges()
	if err != nil {
		return nil, err
	}
	functions, jumps := fs.byUnit[unit].ranges, map[uint64][]uint64{}
	for _, r := range code {
		next, _ := slices.BinarySearchFunc(functions, r[0], compareStart)
		at := r[0]
		for ; next < len(functions) && functions[next].start < r[1]; next++ {
			fs.findJumps(jumps, at, functions[next].start)
			at = max(at, functions[next].end)
		}
		fs.findJumps(jumps, at, r[1])
	}
	fs.jumps[unit] = jumps
	return jumps, nil
}

func (fs *Functions) findJumps(jumps map[uint64][]uint64, start, end uint64) {
	const maxGap = 64 * maxWrapper
	if end <= start || end-start > maxGap {
		return
	}
	code := make([]byte, end-start)
	if fs.file.ReadImage(start, code) != nil {
		return // only the debug file is at hand
	}
	for at := start; at < end; {
		instruction := disasm.Decode(fs.file.Arch(), code[at-start:], at)
		if instruction.Flow == disasm.Jump {
			jumps[instruction.Target] = append(jumps[instruction.Target], at)
		}
		at = instruction.End()
	}
}
