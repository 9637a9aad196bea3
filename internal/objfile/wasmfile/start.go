package wasmfile

import "github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"

// The opcodes that the linker's start function uses, besides those of constants.
const (
	opBlock     = 0x02
	opBr        = 0x0c
	opBrTable   = 0x0e
	opCall      = 0x10
	opDrop      = 0x1a
	opLocalGet  = 0x20
	opLocalSet  = 0x21
	opLocalTee  = 0x22
	opGlobalSet = 0x24
	opBulk      = 0xfc
	opAtomic    = 0xfe

	bulkMemoryInit = 8
)

// setterName is the import through which a cooperative thread sets its base.
const setterName = "__wasm_set_tls_base"

// A startup follows the start function that the linker writes. Only that code says where
// passive segments go, and, in a module without names, which segment and global serve TLS.
type startup struct {
	*module
	tlsSegment, tlsGlobal uint32

	followed map[uint32]bool
}

// An activation is one call of a function. Control flow is ignored: each path is straight.
type activation struct {
	stack  []wasmbin.Const
	locals map[uint32]wasmbin.Const
	// base was last stored, in baseGlobal or through the setter.
	base       wasmbin.Const
	baseGlobal uint32
}

// followStart gives the passive segments their addresses.
func (m *module) followStart() *startup {
	s := &startup{module: m, tlsSegment: None, tlsGlobal: None, followed: map[uint32]bool{}}
	s.call(m.start)
	return s
}

func (s *startup) call(index uint32) {
	const maxFunctions = 16
	defined := int64(index) - int64(len(s.importedFunctions))
	if defined < 0 || defined >= int64(len(s.functions)) || s.followed[index] || len(s.followed) == maxFunctions {
		return
	}
	s.followed[index] = true
	c := wasmbin.NewCursor(s.functions[defined].body)
	for range c.Vector() { // the locals
		c.Uint()
		c.Type()
	}
	for a := (&activation{locals: map[uint32]wasmbin.Const{}}); c.More(); {
		s.step(c, a)
	}
}

func (s *startup) step(c *wasmbin.Cursor, a *activation) {
	switch op := c.Byte(); op {
	case wasmbin.OpI32Const:
		a.push(wasmbin.Const{Value: uint32(c.SLEB()), Known: true})
	case wasmbin.OpGlobalGet:
		a.push(wasmbin.Const{Relative: true, Known: c.Uint() == s.global("__memory_base")})
	case wasmbin.OpI32Add:
		x, y := a.pop(), a.pop()
		a.push(wasmbin.Const{Value: x.Value + y.Value, Relative: x.Relative || y.Relative, Known: x.Known && y.Known})
	case opLocalGet:
		a.push(a.locals[c.Uint()])
	case opLocalSet, opLocalTee:
		value := a.pop()
		if a.locals[c.Uint()] = value; op == opLocalTee {
			a.push(value)
		}
	case opGlobalSet:
		a.base, a.baseGlobal = a.pop(), c.Uint()
	case opCall:
		if index := c.Uint(); int(index) < len(s.importedFunctions) && s.importedFunctions[index] == setterName {
			a.base, a.baseGlobal = a.pop(), None
		} else {
			s.call(index)
		}
	case opBulk:
		s.bulk(c, a)
	default:
		skipInstruction(c, op)
		a.stack = nil
	}
}

func (s *startup) bulk(c *wasmbin.Cursor, a *activation) {
	if op, segment := c.Uint(), c.Uint(); op == bulkMemoryInit && int(segment) < len(s.segments) {
		c.Uint() // the memory
		_, _, address := a.pop(), a.pop(), a.pop()
		s.segments[segment].Address = address
		if address.Known && address == a.base {
			s.tlsSegment, s.tlsGlobal = segment, a.baseGlobal
		}
	}
	a.stack, a.base = nil, wasmbin.Const{}
}

func skipInstruction(c *wasmbin.Cursor, op byte) {
	switch op {
	case wasmbin.OpEnd, opDrop:
	case opBlock, opBr, wasmbin.OpI64Const:
		c.SLEB()
	case opBrTable:
		for range c.Vector() {
			c.Uint()
		}
		c.Uint()
	case opAtomic:
		_, _, _ = c.Uint(), c.Uint(), c.Uint()
	default:
		c.Failf("the linker did not write this code")
	}
}

func (a *activation) push(value wasmbin.Const) { a.stack = append(a.stack, value) }

func (a *activation) pop() (value wasmbin.Const) {
	if n := len(a.stack); n > 0 {
		value, a.stack = a.stack[n-1], a.stack[:n-1]
	}
	return value
}
