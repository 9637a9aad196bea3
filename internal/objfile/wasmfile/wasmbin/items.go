package wasmbin

import (
	"iter"
	"math"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// Type is the type of a value.
type Type byte

// The types of numbers.
const (
	I32 Type = 0x7f
	I64 Type = 0x7e
	F32 Type = 0x7d
	F64 Type = 0x7c
)

// The opcodes of constant expressions.
const (
	OpEnd       = 0x0b
	OpGlobalGet = 0x23
	OpI32Const  = 0x41
	OpI64Const  = 0x42
	OpF32Const  = 0x43
	OpF64Const  = 0x44
	OpI32Add    = 0x6a

	opI64Mul  = 0x7e // the last of the arithmetic that a constant may use
	opRefNull = 0xd0
	opRefFunc = 0xd2
	opVector  = 0xfd
)

// Type reads the type of a value.
func (c *Cursor) Type() Type {
	const nullableRef, ref = 0x63, 0x64
	t := c.Byte()
	if t == nullableRef || t == ref {
		c.SLEB()
	}
	return Type(t)
}

// Limits describes a memory or a table.
type Limits struct {
	Min, Max uint32
	Shared   bool
}

// The flags of Limits.
const (
	HasMax   = 1
	IsShared = 2
	is64     = 4
)

// Limits reads the limits of a memory or table.
func (c *Cursor) Limits() Limits {
	flags := c.Byte()
	if flags&is64 != 0 {
		c.Fail(fault.Unsupported.Errorf("it is for wasm64, which is unsupported: tlv reads wasm32"))
	}
	if flags > HasMax|IsShared {
		c.Failf("the limits have unknown flags %#x", flags)
	}
	limits := Limits{Min: c.Uint(), Shared: flags&IsShared != 0}
	if flags&HasMax != 0 {
		limits.Max = c.Uint()
	}
	return limits
}

// Const is a constant expression, as far as it can be an address.
type Const struct {
	Value uint32
	// Relative means that the value of a global is added, which for an address is __memory_base.
	Relative bool
	// Known is false for anything but a sum of i32 values.
	Known bool
}

// Const reads a constant expression.
func (c *Cursor) Const() Const {
	sum := Const{Known: true}
	for op := c.Byte(); op != OpEnd && !c.Failed(); op = c.Byte() {
		switch op {
		case OpI32Const:
			sum.Value += uint32(c.SLEB())
		case OpGlobalGet:
			c.Uint()
			sum.Relative = true
		case OpI32Add:
		default:
			c.skipOperand(op)
			sum.Known = false
		}
	}
	return sum
}

func (c *Cursor) skipOperand(op byte) {
	switch {
	case op == OpI64Const, op == opRefNull, op == opRefFunc:
		c.SLEB()
	case op == OpF32Const:
		c.Bytes(4)
	case op == OpF64Const:
		c.Bytes(8)
	case op == opVector:
		c.Uint()
		c.Bytes(16)
	case op < OpI32Add || op > opI64Mul:
		c.Failf("a constant has the unknown opcode %#x", op)
	}
}

// Global is a global's type and initial value.
type Global struct {
	Type    Type
	Mutable bool
	Init    Const // not Known if the global is imported
}

// Global reads an item of the global section.
func (c *Cursor) Global() Global {
	return Global{Type: c.Type(), Mutable: c.Byte() != 0, Init: c.Const()}
}

// Segment is an item of the data section.
type Segment struct {
	Memory  uint32
	Address Const // not Known if the segment is passive
	Data    []byte
}

// Segment reads an item of the data section.
func (c *Cursor) Segment() Segment {
	const active, passive, activeInMemory = 0, 1, 2
	var s Segment
	switch kind := c.Uint(); kind {
	case active:
		s.Address = c.Const()
	case passive:
	case activeInMemory:
		s.Memory, s.Address = c.Uint(), c.Const()
	default:
		c.Failf("a segment has the unknown kind %d", kind)
	}
	s.Data = c.Block()
	return s
}

// Cursor adds WebAssembly's own encodings to the byte cursor.
type Cursor struct{ cursor.Cursor }

// NewCursor returns a Cursor at the start of data.
func NewCursor(data []byte) *Cursor { return &Cursor{cursor.Cursor{Data: data}} }

// Uint reads an unsigned LEB128 number of up to 32 bits.
func (c *Cursor) Uint() uint32 {
	n := c.ULEB()
	if n > math.MaxUint32 {
		c.Failf("a number is too large")
	}
	if c.Failed() {
		return 0
	}
	return uint32(n)
}

// Block reads a length and that many bytes.
func (c *Cursor) Block() []byte { return c.Bytes(uint64(c.Uint())) }

// Name reads a string.
func (c *Cursor) Name() string { return string(c.Block()) }

// maxItems bounds a vector. The largest are a dump's segments: a million of 4 KiB fill a memory.
const maxItems = 1 << 22

// Vector reads a count, and yields the index of each item for the caller to read.
func (c *Cursor) Vector() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		count := c.Uint()
		if count > maxItems || int(count) > len(c.Data)-c.Pos {
			c.Failf("a list claims %d items", count)
		}
		for i := range count {
			if c.Failed() || !yield(i) {
				return
			}
		}
	}
}

// ReadVector appends the items of a vector to a list.
func ReadVector[T any](c *Cursor, list []T, read func() T) []T {
	for range c.Vector() {
		list = append(list, read())
	}
	return list
}
