package disasm

// wrapperLength is how many instructions after a system call may belong to its error path.
const wrapperLength = 24

// linearState follows values through instructions in address order.
type linearState [32]struct {
	kind    Kind
	number  uint64
	negated bool
}

// step applies the instruction at pc. read reads memory, and may be nil.
func (r *linearState) step(w word, pc uint64, read func(uint64) (uint64, error)) {
	const lastScratch = 18
	shift, is64Bit := 16*w.field(21, 2), w.field(31, 1) == 1
	base, old := r[w.n()], r[w.d()]
	kind, number := Opaque, uint64(0)
	switch {
	case w.is(adrp), w.is(adr):
		kind, number = Number, w.relativeAddress(pc)
	case w.is(addImmediate) && w.field(30, 1) == 0 && w.field(22, 1) == 0 && base.kind == Number:
		kind, number = Number, base.number+w.field(10, 12)
	case w.is(moveZero) && is64Bit:
		kind, number = Number, w.field(5, 16)<<shift
	case w.is(moveKeep) && old.kind == Number:
		kind, number = Number, old.number&^(0xffff<<shift)|w.field(5, 16)<<shift
	case w.is(load64) && base.kind == Number && read != nil:
		if loaded, err := read(base.number + w.field(10, 12)*8); err == nil {
			kind, number = Number, loaded
		}
	case w.is(readThreadPointer):
		kind = ThreadPointer
	case w.is(loadPair):
		clear(r[w.a():][:1])
	case w.is(branchWithLink):
		clear(r[:lastScratch+1])
		return
	case w.is(branch), w.is(branchToRegister): // what follows is reached from elsewhere
		clear(r[:])
		return
	case w.is(store), w.is(storePair), w.is(branchOrSystem) && !w.is(systemResult):
		return
	}
	result := &r[w.d()]
	result.kind, result.number, result.negated = kind, number, w.is(negate)
}

func keyLoadsARM64(code []byte, addr uint64) (keys []uint64) {
	var r linearState
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		w := wordAt(code[at:])
		if base := r[w.n()]; w.is(load32) && w.d() == 0 && base.kind == Number {
			keys = append(keys, base.number+w.field(10, 12)*4)
		}
		r.step(w, addr+uint64(at), nil)
	}
	return keys
}

func errnoStoresARM64(code []byte, addr uint64, read func(uint64) (uint64, error)) (offsets []int64) {
	var r linearState
	left := 0
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		w := wordAt(code[at:])
		if w.is(systemCall) && w.field(5, 16) == 0 {
			r, left = linearState{}, wrapperLength
		}
		if left == 0 {
			continue
		}
		left--
		if w.is(store32Indexed) && r[w.d()].negated {
			pointer, offset := r[w.n()], r[w.m()]
			if offset.kind == ThreadPointer {
				pointer, offset = offset, pointer
			}
			if pointer.kind == ThreadPointer && offset.kind == Number {
				offsets = append(offsets, int64(offset.number))
			}
		}
		r.step(w, addr+uint64(at), read)
	}
	return offsets
}
