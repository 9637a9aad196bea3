package disasm

// A fact is what a path knows of a register or of memory.
type fact struct {
	n     uint64
	known bool
	// doubtful means that a call may have changed it, so that it must not decide a branch.
	doubtful bool
	origin   uint64 // the instruction that made a constant
}

func exactly(n uint64) fact { return fact{n: n, known: true} }

func (d fact) isAddress() bool { return d.known && d.n>>48 == madeUp>>48 }

// decides reports whether the real processor has the same number.
func (d fact) decides() bool { return d.known && !d.doubtful && !d.isAddress() }

func (d fact) covers(other fact) bool {
	return !d.known || other.known && d.n == other.n && (d.doubtful || !other.doubtful)
}

// low returns the first bytes.
func (d fact) low(size uint64) fact {
	switch {
	case size == wordSize:
	case size > wordSize || !d.known || d.isAddress():
		return fact{}
	default:
		d.n &= 1<<(8*size) - 1
	}
	return d
}

// signed returns the first bytes, extended by their sign.
func (d fact) signed(size uint64) fact {
	d = d.low(size)
	if d.known {
		d.n = uint64(int64(d.n<<(64-8*size)) >> (64 - 8*size))
	}
	return d
}

// with returns the result n of an operation on two operands.
func (d fact) with(other fact, n uint64) fact {
	if !d.known || !other.known {
		return fact{}
	}
	return fact{n: n, known: true, doubtful: d.doubtful || other.doubtful}
}

func (d fact) plus(other fact) fact { return d.with(other, d.n+other.n) }

// bits is with for an operation on bits, which keeps a made-up address only if it aligns that.
func (d fact) bits(other fact, n uint64) fact {
	result := d.with(other, n)
	if (d.isAddress() || other.isAddress()) && !result.isAddress() {
		return fact{}
	}
	return result
}

func (d fact) shifted(left uint64) fact { return d.bits(d, d.n<<left) }

// A status is the outcome of a comparison.
type status struct{ known, negative, zero, below, overflow bool }

// compared returns the flags of a - b.
func compared(a, b fact, size uint64) status {
	a, b = a.low(size), b.low(size)
	if !a.decides() || !b.decides() {
		return status{}
	}
	negative := int64(exactly(a.n-b.n).signed(size).n) < 0
	less := int64(a.signed(size).n) < int64(b.signed(size).n)
	return status{known: true, negative: negative, zero: a.n == b.n, below: a.n < b.n, overflow: negative != less}
}

// A conditionCode is numbered as on arm64. Adding 1 gives its opposite.
type conditionCode uint64

const (
	ifEqual          conditionCode = 0
	ifAboveOrEqual   conditionCode = 2
	ifNegative       conditionCode = 4
	ifOverflow       conditionCode = 6
	ifAbove          conditionCode = 8
	ifGreaterOrEqual conditionCode = 10
	ifGreater        conditionCode = 12
)

func (f status) satisfy(c conditionCode) bool {
	var holds bool
	switch c &^ 1 {
	case ifEqual:
		holds = f.zero
	case ifAboveOrEqual:
		holds = !f.below
	case ifNegative:
		holds = f.negative
	case ifOverflow:
		holds = f.overflow
	case ifAbove:
		holds = !f.below && !f.zero
	case ifGreaterOrEqual:
		holds = f.negative == f.overflow
	case ifGreater:
		holds = f.negative == f.overflow && !f.zero
	default:
		return true
	}
	return holds != (c&1 == 1)
}
