package access

// kind is what is known of a register's content.
type kind uint8

const (
	unknown       kind = iota
	number             // offset is the content
	threadPointer      // the thread pointer, plus offset
	pointerOffset      // the distance from the thread pointer to the target
	address            // the address of the target
)

// value is the content of a register on one path.
type value struct {
	target
	kind    kind
	indexed bool   // something unknown was added
	base    bool   // it is a starting point, and no variable's address in its own right
	origin  uint64 // the instruction that computed it
}

type registers [32]value

func constant(n uint64) value { return value{kind: number, target: target{offset: n}} }

// defined marks a value as made by the current instruction.
func (t *tracer) defined(v value) value {
	v.origin = t.pc
	return v
}

// copied is the result of a move. The copy has a purpose of its own, and explains the original.
func (t *tracer) copied(v value) value {
	if v.kind <= number {
		return v
	}
	t.consume(v)
	return t.defined(v)
}

func (t *tracer) consume(v value) {
	if v.kind > number && v.origin != t.pc { // not a partial sum of this very instruction
		t.consumed[v.origin] = true
	}
}

// resolve turns a constant distance from the thread pointer into a place in the block.
func (t *tracer) resolve(v value) value {
	if v.kind == threadPointer && t.inBlock(v.offset) {
		v.kind, v.target = address, target{model: LocalExec, offset: v.offset - t.blockStart}
	}
	return v
}

// add returns what is known of a sum.
func (t *tracer) add(a, b value) value {
	if a.kind < b.kind {
		a, b = b, a
	}
	t.consume(a)
	t.consume(b)
	if t.journal != nil && a.kind > number && a.origin != t.pc {
		t.journal.bases[a.origin] = true
	}
	switch {
	case a.model == Emulated: // its offset names the variable, and no place in it
	case b.kind == number:
		a.offset += b.offset
		if a.kind == number { // it keeps its origin, which tells whether it stems from the seed
			a.origin = max(a.origin, b.origin)
			return a
		}
	case b.kind == threadPointer && (a.kind == pointerOffset || a.kind == address):
		a.kind, a.offset = address, a.offset+b.offset
	case b.kind == unknown && (a.kind == pointerOffset || t.resolve(a).kind == address):
		a = t.resolve(a)
		a.indexed = true
	default:
		return value{}
	}
	a.base = false
	return t.defined(a)
}

// scaled returns what is known of an index once it is multiplied.
func scaled(v value, factor uint64) value {
	switch {
	case factor == 1:
		return v
	case v.kind == number:
		return constant(v.offset * factor)
	}
	return value{}
}
