package tracee

import (
	"bytes"
	"slices"

	"github.com/tlv/tlv/internal/machine"
)

const (
	amd64Call = "\x0f\x05"
	// longestSequence is the most instructions from a load-exclusive to its store.
	longestSequence = 32
)

// plan says how to step over the code at pc: at which pace, and for toTrap, the addresses
// at which it can end.
func plan(a *machine.Arch, pc uint64, code []byte) (pace, []uint64) {
	if a == machine.AMD64 {
		return planAMD64(pc, code)
	}
	const svcMask, svc = 0xffe0001f, 0xd4000001
	switch {
	case len(code) < 4:
	case order.Uint32(code)&svcMask == svc:
		return toCallEntry, nil
	case loadsExclusive(order.Uint32(code)):
		if exits := sequenceExits(pc, code); exits != nil {
			return toTrap, exits
		}
	}
	return oneInstruction, nil
}

// planAMD64 runs a repeated string instruction to its end: a single step does one repetition.
func planAMD64(pc uint64, code []byte) (pace, []uint64) {
	if bytes.HasPrefix(code, []byte(amd64Call)) {
		return toCallEntry, nil
	}
	repeated := false
	for i, b := range code {
		switch {
		case b == 0xf2 || b == 0xf3:
			repeated = true
		case b == 0x66 || b == 0x67 || b&0xf0 == 0x40: // sizes of operand and address
		case repeated && b >= 0xa4 && b <= 0xaf && b&^1 != 0xa8:
			return toTrap, []uint64{pc + uint64(i) + 1}
		default:
			return oneInstruction, nil
		}
	}
	return oneInstruction, nil
}

// exclusive tells LDXR, STXR and their relatives from CASP, which is encoded among them.
func exclusive(word uint32) bool {
	const pair, wide = 1 << 21, 1 << 31
	return word&0x3f800000 == 0x08000000 && (word&pair == 0 || word&wide != 0)
}

func loadsExclusive(word uint32) bool  { return exclusive(word) && word&(1<<22) != 0 }
func storesExclusive(word uint32) bool { return exclusive(word) && word&(1<<22) == 0 }

// sequenceExits returns where control can leave the load-exclusive sequence at pc, or nil if
// no store ends it. Any trap inside makes the store fail, so stepping through never gets past.
func sequenceExits(pc uint64, code []byte) []uint64 {
	var targets []uint64
	for offset := 4; offset+4 <= len(code); offset += 4 {
		word, addr := order.Uint32(code[offset:]), pc+uint64(offset)
		if storesExclusive(word) {
			outside := slices.DeleteFunc(targets, func(target uint64) bool { return target > pc && target <= addr })
			return append(outside, addr+4)
		}
		const indirectMask, indirect = 0xfe000000, 0xd6000000
		if word&indirectMask == indirect {
			return nil
		}
		if distance, ok := branchDistance(word); ok {
			targets = append(targets, addr+uint64(distance))
		}
	}
	return nil
}

func branchDistance(word uint32) (int64, bool) {
	field := func(low, width int) int64 { return int64(int32(word<<(32-low-width))>>(32-width)) * 4 }
	switch {
	case word&0x7c000000 == 0x14000000: // B, BL
		return field(0, 26), true
	case word&0xff000000 == 0x54000000, word&0x7e000000 == 0x34000000: // B.cond, CBZ, CBNZ
		return field(5, 19), true
	case word&0x7e000000 == 0x36000000: // TBZ, TBNZ
		return field(5, 14), true
	}
	return 0, false
}

// code returns the program's own instructions at addr, as far as a plan needs and they are mapped.
func (g *Group) code(addr uint64) []byte {
	const smallestPage = 4096
	code := make([]byte, 4*longestSequence)
	if g.memory.Read(addr, code) != nil {
		code = code[:min(uint64(len(code)), smallestPage-addr%smallestPage)]
		if g.memory.Read(addr, code) != nil {
			return nil
		}
	}
	g.Hide(addr, code)
	return code
}
