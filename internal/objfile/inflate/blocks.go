package inflate

import (
	"bytes"
	"io"
	"math/bits"
	"slices"
)

func (r *Reader) streamHeader() error {
	const deflate, maxWindow, needsDictionary = 8, 7, 0x20
	method, flags := r.take(8), r.take(8)
	if method&15 != deflate || method>>4 > maxWindow || flags&needsDictionary != 0 || (method<<8|flags)%31 != 0 {
		return errHeader
	}
	r.step = (*Reader).blockHeader
	return nil
}

func (r *Reader) streamTrailer() error {
	r.take(r.count % 8)
	if bits.ReverseBytes32(uint32(r.take(32))) != r.sum.value() {
		return errChecksum
	}
	return io.EOF
}

func (r *Reader) blockHeader() error {
	const stored, fixedCodes, ownCodes = 0, 1, 2
	r.between, r.lastBlock, r.step = false, r.take(1) == 1, (*Reader).codedBlock
	switch r.take(2) {
	case stored:
		r.take(r.count % 8)
		r.stored, r.step = r.take(16), (*Reader).storedBlock
		if r.stored != r.take(16)^0xffff {
			return errCorrupt
		}
		return nil
	case fixedCodes:
		run := func(length byte, n int) []byte { return bytes.Repeat([]byte{length}, n) }
		return r.useCodes(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), run(5, 32))
	case ownCodes:
		return r.readCodes()
	default:
		return errCorrupt
	}
}

func (r *Reader) endBlock() {
	r.between, r.step = true, (*Reader).blockHeader
	if r.lastBlock {
		r.step = (*Reader).streamTrailer
	}
}

func (r *Reader) storedBlock() error {
	r.putBackBytes()
	n := copy(r.output[r.out:outputSize], r.input[r.in:min(r.in+r.stored, r.inEnd)])
	r.in, r.out, r.stored = r.in+n, r.out+n, r.stored-n
	if r.stored == 0 {
		r.endBlock()
	} else if n == 0 {
		return io.ErrUnexpectedEOF
	}
	return nil
}

func (r *Reader) useCodes(literals, distances []byte) error {
	if !r.literals.build(literals, literalBits, literalMeaning) || !r.distances.build(distances, distanceBits, distanceMeaning) {
		return errCorrupt
	}
	return nil
}

// readCodes reads the lengths of a block's codes, which are themselves coded.
func (r *Reader) readCodes() error {
	const longest = 7
	literals, distances, listed := 257+r.take(5), 1+r.take(5), 4+r.take(4)
	order := [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var ownLengths [len(order)]byte
	for _, symbol := range order[:listed] {
		ownLengths[symbol] = byte(r.take(3))
	}
	codes := &r.distances // free until useCodes
	if literals > literalSymbols || distances > distanceSymbols || !codes.build(ownLengths[:], longest, literalMeaning) {
		return errCorrupt
	}
	lengths := make([]byte, 0, literalSymbols+distanceSymbols)
	for len(lengths) < literals+distances {
		e := codes[r.peek()%(1<<longest)]
		r.take(e.width())
		length, repeat := byte(0), 1
		switch symbol := e.value(); {
		case e&isLiteral == 0, symbol == 16 && len(lengths) == 0:
			return errCorrupt
		case symbol < 16:
			length = byte(symbol)
		case symbol == 16:
			length, repeat = lengths[len(lengths)-1], 3+r.take(2)
		case symbol == 17:
			repeat = 3 + r.take(3)
		default:
			repeat = 11 + r.take(7)
		}
		for range repeat {
			lengths = append(lengths, length)
		}
	}
	if len(lengths) > literals+distances {
		return errCorrupt
	}
	return r.useCodes(lengths[:literals], lengths[literals:])
}
