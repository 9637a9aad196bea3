package access

import "slices"

const (
	// maxSteps bounds the instructions followed from one seed.
	maxSteps = 2000
	// jumpReach is how far around a call to look for jumps to the instruction after it.
	jumpReach = 2048
)

// from returns the bytes from an address on, or nil if it lies outside the code.
func (c Code) from(addr uint64) []byte {
	if addr-c.Addr >= uint64(len(c.Bytes)) {
		return nil
	}
	return c.Bytes[addr-c.Addr:]
}

// around returns the code within jumpReach of an address that it holds.
func (c Code) around(addr uint64) Code {
	at := int(addr - c.Addr)
	first := max(at-jumpReach, 0)
	return Code{c.Addr + uint64(first), c.Bytes[first:min(at+jumpReach, len(c.Bytes))]}
}

// flow says where execution can go after an instruction. Zero stands for nowhere.
type flow struct{ next, jump uint64 }

// path is a branch that has yet to be followed.
type path struct {
	pc        uint64
	registers registers
}

// tracer follows register values through one run of code.
type tracer struct {
	*Scanner
	code  Code
	found map[Access]bool
	// journal is nil unless uses are wanted.
	journal *journal

	// The path being followed.
	seed, pc  uint64
	callee    uint64 // of the last call
	registers registers
	visited   map[uint64]bool
	waiting   []path

	// An address that is handed on counts as an access only if nothing else explains why it was
	// computed: a section anchor may linger in an argument register. Both go by origin.
	handedOn map[Access]bool
	consumed map[uint64]bool

	jumpTargets map[uint64]bool
}

func newTracer(s *Scanner, code Code, found map[Access]bool) *tracer {
	return &tracer{
		Scanner: s, code: code, found: found, visited: map[uint64]bool{},
		handedOn: map[Access]bool{}, consumed: map[uint64]bool{}, jumpTargets: map[uint64]bool{},
	}
}

// follow explores the paths from an instruction for as long as a register is of interest. It
// takes each instruction once, so a pointer that a loop advances is seen at its start alone.
func (t *tracer) follow(seed uint64, initial registers) {
	t.seed, t.pc, t.registers = seed, seed, initial
	clear(t.visited)
	if t.journal != nil {
		clear(t.journal.spilled)
	}
	t.waiting = t.waiting[:0]
	for len(t.visited) < maxSteps {
		if t.code.from(t.pc) == nil || t.visited[t.pc] {
			if len(t.waiting) == 0 {
				return
			}
			last := &t.waiting[len(t.waiting)-1]
			t.pc, t.registers, t.waiting = last.pc, last.registers, t.waiting[:len(t.waiting)-1]
			continue
		}
		t.visited[t.pc] = true
		to := t.isa.step(t)
		if !t.interested() {
			continue // this instruction is visited now, so the path ends
		}
		switch {
		case to.jump == 0:
		case t.isTailCall(to):
			t.recordCall(to.jump)
			t.handOnArguments()
		default:
			t.waiting = append(t.waiting, path{to.jump, t.registers})
		}
		if to.next != 0 {
			t.pc = to.next
		}
	}
}

// isTailCall reports whether a jump leaves the function. On arm64, an unlinked one leads to itself.
func (t *tracer) isTailCall(to flow) bool {
	return t.code.from(to.jump) == nil || to.jump == t.pc ||
		to.next == 0 && t.module.StartsFunction != nil && t.module.StartsFunction(to.jump)
}

func (t *tracer) interested() bool {
	for i := range t.registers {
		if v := &t.registers[i]; v.kind > number || v.kind == number && v.origin == t.seed {
			return true
		}
	}
	return t.journal != nil && len(t.journal.spilled) > 0
}

func (t *tracer) finish() {
	for a := range t.handedOn {
		if !t.consumed[a.PC] {
			t.found[a] = true
		}
	}
}

// access describes the use of a target, unless it lies outside the block.
func (t *tracer) access(pc uint64, to target, exact bool) (Access, bool) {
	inside := to.imported != "" || to.model == Emulated || t.module.TLS != nil && to.offset < t.module.TLS.Size
	return Access{PC: pc, Model: to.model, Import: to.imported, Offset: to.offset, Exact: exact}, inside
}

func (t *tracer) report(to target, exact bool) {
	if a, ok := t.access(t.pc, to, exact); ok {
		t.found[a] = true
	}
}

// touch notes a read or write at an address.
func (t *tracer) touch(addr value, size uint64, effects ...Effect) {
	if addr = t.resolve(addr); addr.kind == address {
		t.report(addr.target, !addr.indexed)
		for _, effect := range effects {
			t.record(addr, Use{Effect: effect, Size: size})
		}
	}
}

// load returns the word at an address.
func (t *tracer) load(addr value) value {
	if addr.kind != number {
		return value{}
	}
	switch slot := t.landmarks[addr.offset]; {
	case slot.model == InitialExec:
		return value{kind: pointerOffset, target: slot.target, origin: t.pc}
	case slot.model == Emulated && !slot.control:
		t.report(slot.target, true)
		if t.journal != nil && slot.imported == "" {
			addr.offset = slot.offset
			return addr
		}
	}
	return value{}
}

// formed notes that the code has put together a whole address, which may be a control object's.
func (t *tracer) formed(v value) value {
	if v.kind == number && t.landmarks[v.offset].control {
		t.report(t.landmarks[v.offset].target, true)
	}
	return v
}

// handOn notes that a value goes where it cannot be followed.
func (t *tracer) handOn(v value) {
	if v = t.resolve(v); v.kind == address && !v.base {
		if a, ok := t.access(v.origin, v.target, false); ok {
			t.handedOn[a] = true
		}
	}
}

func (t *tracer) handOnArguments() {
	for _, register := range t.isa.arguments {
		t.handOn(t.registers[register])
	}
}

// slotIn returns the target of the GOT slot that a register points to, if it has that model.
func (t *tracer) slotIn(register int, model Model) (target, bool) {
	v := t.registers[register]
	if v.kind != number {
		return target{}, false
	}
	slot := t.landmarks[v.offset]
	return slot.target, slot.model == model
}

// call interprets a call, and returns where execution goes on.
func (t *tracer) call(callee, next uint64) flow {
	if to, ok := t.slotIn(t.isa.result, Descriptor); ok { // a descriptor's function preserves all else
		t.registers[t.isa.result] = value{kind: pointerOffset, target: to, origin: t.pc}
		return flow{next: next}
	}
	to, resolves := t.slotIn(t.isa.arguments[0], GeneralDynamic)
	if !resolves {
		to, resolves = t.emulatedIn(t.isa.arguments[0])
	}
	if !resolves {
		t.recordCall(callee)
		t.handOnArguments()
	}
	for register := range t.registers {
		if !slices.Contains(t.isa.preserved, register) {
			t.registers[register] = value{}
		}
	}
	if resolves {
		t.registers[t.isa.result] = value{kind: address, target: to, origin: t.pc}
	} else if t.interested() && t.mayNotReturn(next) {
		// The other way in may be only the end of a loop, so a journal tries this one if all else fails.
		if t.journal != nil {
			t.waiting = slices.Insert(t.waiting, 0, path{next, t.registers})
		}
		return flow{}
	}
	return flow{next: next}
}

// mayNotReturn reports whether the code after a call has another way in. If the callee never
// returns, that code gives the registers another meaning; if it does, the other way leads there too.
func (t *tracer) mayNotReturn(next uint64) bool {
	isTarget, known := t.jumpTargets[next]
	if !known {
		isTarget = t.code.from(next) == nil || t.isa.isJumpTarget(t.code, next)
		t.jumpTargets[next] = isTarget
	}
	return isTarget
}
