package inflate

// stride is how many bytes of a match are copied at once. Most matches are shorter.
const stride = 16

// codedBlock decodes until the block ends, or input or room runs short. This is where the
// time goes: the state is in local variables, and nothing in the loop is a call.
func (r *Reader) codedBlock() error {
	inLimit := r.inEnd - 32 // a round refills twice at most
	if r.drained {
		inLimit = r.inEnd + 16 // advance finds out whether bits from beyond the end were used
	}
	bits, count, in := r.refill(r.bits, r.count, r.in)
	out := r.out
	// Each code is looked up as soon as its bits are there, to overlap with the work before it.
	e := r.literals[bits%(1<<literalBits)]
	for in <= inLimit && out < outputSize-spare {
		bits, count, in = r.refill(bits, count, in)
		if e&isLiteral != 0 {
			bits, count, out, e = r.literal(bits, count, out, e)
			if e&isLiteral != 0 {
				bits, count, out, e = r.literal(bits, count, out, e)
				if e&isLiteral != 0 {
					bits, count, out, e = r.literal(bits, count, out, e)
					continue
				}
			}
			bits, count, in = r.refill(bits, count, in)
		}
		if e&isNumber == 0 {
			if e&isSubtable == 0 {
				r.bits, r.count, r.in, r.out = bits, count, in, out
				return r.lastCode(e)
			}
			e = r.literals.long(e, bits, literalBits)
			continue
		}
		length := e.number(bits)
		bits, count = bits>>e.width(), count-e.width()
		e = r.distances[bits%(1<<distanceBits)]
		if e&isNumber == 0 {
			e = r.distances.long(e, bits, distanceBits)
			if r.distances[bits%(1<<distanceBits)]&isSubtable == 0 {
				return errCorrupt
			}
		}
		from := out - e.number(bits)
		bits, count = bits>>e.width(), count-e.width()
		// A refill leaves 64 good bits, though it counts fewer, and a match takes at most 48.
		e = r.literals[bits%(1<<literalBits)]
		if from < 0 {
			return errCorrupt
		}
		end := out + length
		if out-from >= min(length, stride) {
			for r.copyStride(out, from); out+stride < end; r.copyStride(out, from) {
				out, from = out+stride, from+stride
			}
		} else {
			for ; out < end; out, from = out+1, from+1 { // the match repeats its own start
				r.output[out&(outputSize-1)] = r.output[from&(outputSize-1)]
			}
		}
		out = end
	}
	r.bits, r.count, r.in, r.out = bits, count, in, out
	return nil
}

// literal writes out e, and looks up the next code.
func (r *Reader) literal(bits uint64, count uint, out int, e entry) (uint64, uint, int, entry) {
	r.output[out&(outputSize-1)] = byte(e >> 16)
	bits >>= e & 63
	return bits, count - uint(e&63), out + 1, r.literals[bits%(1<<literalBits)]
}

func (r *Reader) copyStride(to, from int) {
	to, from = to&(outputSize-1), from&(outputSize-1)
	chunk := [stride]byte(r.output[from : from+stride])
	*(*[stride]byte)(r.output[to : to+stride]) = chunk
}

// lastCode takes a code that is neither a literal nor a length.
func (r *Reader) lastCode(e entry) error {
	if e&isEnd == 0 {
		return errCorrupt
	}
	r.take(e.width())
	r.endBlock()
	return nil
}
