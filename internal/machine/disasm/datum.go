package disasm

// A source says where a value comes from.
type source uint8

const (
	undefined    source = iota // an argument, or whatever else the caller left
	ordinary                   // a constant, ordinary memory, or a computation
	inFrame                    // an address in the stack, counted from the stack pointer at entry
	fromCaller                 // the return address
	localAddress               // the thread pointer plus an ordinary value
	localContent               // what was at a localAddress, unchanged
)

// A datum is the content of a register, or of a place in the stack frame.
type datum struct {
	source       source
	n            uint64
	size         uint64 // how many low bytes are set
	from, loaded uint64 // where in memory it was read, and how many bytes
}

func number(n uint64) datum { return datum{source: ordinary, n: n, size: wordSize} }

func (d datum) isKnown() bool { return d.source == ordinary || d.source >= localAddress }

// low returns the first bytes of a value.
func (d datum) low(size uint64) datum {
	if size > d.size || size < wordSize && !d.isKnown() {
		return datum{size: size}
	}
	if size < wordSize && d.source == localAddress {
		d.source = ordinary
	}
	d.n, d.size, d.loaded = d.n&(1<<(8*size)-1), size, min(d.loaded, size)
	return d
}

// extended widens a value to a word.
func (d datum) extended(signed bool) datum {
	if shift := 64 - 8*d.size; signed {
		d.n = uint64(int64(d.n<<shift) >> shift)
	}
	d.size = wordSize
	return d
}

// computed returns the result n of an operation on two values.
func computed(a, b datum, n uint64) datum {
	if !a.isKnown() || !b.isKnown() {
		return datum{size: wordSize}
	}
	return number(n)
}

func sum(a, b datum) datum {
	if a.source == ordinary {
		a, b = b, a
	}
	if b.source == ordinary && (a.source == inFrame || a.source == localAddress) {
		return datum{source: a.source, n: a.n + b.n, size: wordSize}
	}
	return computed(a, b, a.n+b.n)
}

func difference(a, b datum) datum { return sum(a, computed(b, b, -b.n)) }

func shifted(d datum, count uint64) datum {
	if count == 0 {
		return d
	}
	return computed(d, d, d.n<<count)
}

// masked keeps the source of a bool, which compilers mask after reading it.
func masked(a, mask datum) datum {
	if a.source == localContent && a.loaded == 1 && mask.source == ordinary && a.n&mask.n == a.n {
		return a
	}
	return computed(a, mask, a.n&mask.n)
}

// flags are the outcome of a comparison.
type flags struct{ zero, negative, below, overflow bool }

// A condition is a test of the flags. Each architecture encodes the opposite test in the next, odd, number.
type condition func(flags) bool

func isZero(f flags) bool         { return f.zero }
func isNegative(f flags) bool     { return f.negative }
func isBelow(f flags) bool        { return f.below }
func isBelowOrEqual(f flags) bool { return f.below || f.zero }
func isLess(f flags) bool         { return f.negative != f.overflow }
func isLessOrEqual(f flags) bool  { return isLess(f) || f.zero }

func lowBits(n uint64, bits int) uint64      { return n << (64 - bits) >> (64 - bits) }
func signExtended(n uint64, bits int) uint64 { return uint64(int64(n<<(64-bits)) >> (64 - bits)) }
