package disasm

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/tlv/tlv/internal/machine"
)

// keyFunctionReach is how far the C libraries' functions for keys extend around their check of a key's range.
const keyFunctionReach = 160

// A mention is an address that code puts in a register.
type mention struct {
	addr    uint64
	indexed bool // the code stores a word in an array that starts there
}

// keyCode recognizes the C libraries' functions for keys, which a stripped file does not name.
type keyCode struct {
	// These return the offsets of the instructions that compare a register with a number, or keep its 7 low bits.
	comparisons func(code []byte, n uint32) []int
	wraps       func(code []byte) []int
	mentions    func(code Code) []mention
}

func (c Code) near(offset int) Code {
	first := max(offset-keyFunctionReach, 0)
	return Code{c.Addr + uint64(first), c.Bytes[first:min(offset+keyFunctionReach, len(c.Bytes))]}
}

// GlibcKeyTables returns the addresses that may be __pthread_keys. pthread_getspecific and pthread_setspecific
// mention it, and compare a key with both the last of the first block, 31, and the last of all, 1023.
func GlibcKeyTables(a *machine.Arch, code Code) (tables []uint64) {
	isa := For(a).keyCode
	for _, at := range isa.comparisons(code.Bytes, 1023) {
		if function := code.near(at); len(isa.comparisons(function.Bytes, 31)) > 0 {
			for _, m := range isa.mentions(function) {
				tables = append(tables, m.addr)
			}
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// DestructorTable is an array that may hold musl's destructors.
type DestructorTable struct {
	Addr uint64
	// Mentioned are the other addresses in the same code. One is the function that stands for no destructor.
	Mentioned []uint64
}

// MuslDestructorTables finds pthread_key_create, which looks for a free key modulo 128 and stores the destructor under it.
func MuslDestructorTables(a *machine.Arch, code Code) (tables []DestructorTable) {
	isa := For(a).keyCode
	for _, at := range isa.wraps(code.Bytes) {
		mentions := isa.mentions(code.near(at))
		var all []uint64
		for _, m := range mentions {
			all = append(all, m.addr)
		}
		for _, m := range mentions {
			if m.indexed && !slices.ContainsFunc(tables, func(t DestructorTable) bool { return t.Addr == m.addr }) {
				tables = append(tables, DestructorTable{m.addr, all})
			}
		}
	}
	return tables
}

// amd64Immediates finds the instructions that apply an operation, numbered as in their encoding, to a register and n.
func amd64Immediates(code []byte, operation byte, n uint32) (offsets []int) {
	opcode, operand := byte(0x81), binary.LittleEndian.AppendUint32(nil, n)
	if n < 128 {
		opcode, operand = 0x83, operand[:1]
	}
	for at := 2; at < len(code); at++ {
		found := bytes.Index(code[at:], operand)
		if found < 0 {
			break
		}
		at += found
		onAccumulator := n >= 128 && code[at-1] == operation<<3|5
		if onAccumulator || code[at-2] == opcode && code[at-1]&^7 == 0xc0|operation<<3 {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

var amd64KeyCode = keyCode{
	comparisons: func(code []byte, n uint32) []int { return amd64Immediates(code, 7, n) },
	wraps:       func(code []byte) []int { return amd64Immediates(code, 4, 127) },
	// It matches bytes, since the code starts at no known instruction.
	mentions: func(code Code) (mentions []mention) {
		latest := map[byte]int{} // by register
		for at, b := 0, code.Bytes; len(b) >= 7; at, b = at+1, b[1:] {
			switch rex := b[0]; {
			case rex&0xf8 != 0x48:
			case b[1] == 0x8d && b[2]&0xc7 == 0x05: // lea disp32(%rip), REGISTER
				latest[rex&4<<1|b[2]>>3&7] = len(mentions)
				mentions = append(mentions, mention{addr: code.Addr + uint64(at+7) + uint64(int32(binary.LittleEndian.Uint32(b[3:])))})
			case b[1] == 0x89 && b[2]&0x87 == 0x04 && b[3]>>6 == 3: // mov ..., (REGISTER,INDEX,8)
				if i, ok := latest[rex&1<<3|b[3]&7]; ok {
					mentions[i].indexed = true
				}
			}
		}
		return mentions
	},
}

func arm64Matches(code []byte, p pattern) (offsets []int) {
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		if wordAt(code[at:]).is(p) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

var arm64KeyCode = keyCode{
	comparisons: func(code []byte, n uint32) []int { return arm64Matches(code, 0x7ffffc1f_7100001f|pattern(n)<<10) },
	wraps:       func(code []byte) []int { return arm64Matches(code, 0xfffffc00_12001800) },
	mentions: func(code Code) (mentions []mention) {
		const storeWordIndexed pattern = 0xffe01c00_f8201800 // str xT, [xN, INDEX, lsl #3]
		pages, latest := map[uint64]uint64{}, map[uint64]int{}
		for at := 0; at+instructionSize <= len(code.Bytes); at += instructionSize {
			w := wordAt(code.Bytes[at:])
			if page, ok := pages[w.n()]; ok && w.is(addImmediate) && w.field(30, 1) == 0 {
				latest[w.d()] = len(mentions)
				mentions = append(mentions, mention{addr: page + w.field(10, 12)})
				delete(pages, w.d())
			} else if i, ok := latest[w.n()]; ok && w.is(storeWordIndexed) {
				mentions[i].indexed = true
			} else if w.is(adrp) {
				pages[w.d()] = w.relativeAddress(code.Addr + uint64(at))
			}
		}
		return mentions
	},
}
