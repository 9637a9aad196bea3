package wasmdump

import (
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/wasm"
)

// The custom sections of a coredump. Each starts its items with a version byte, 0.
const (
	coreSection      = "core"
	modulesSection   = "coremodules"
	instancesSection = "coreinstances"
	stackSection     = "corestack"
	// notesSection is tlv's addition: the module's fingerprint, then for each stack the
	// thread's id, the error code if it has no instance, and its note.
	notesSection = "tlv"
)

// notCaptured is the index of a memory or global that the dump leaves out.
const notCaptured = wasmfile.None

// A coredump is the parsed sections of a dump.
type coredump struct {
	memories    []wasmbin.Limits
	globals     []wasmbin.Global
	segments    []wasmbin.Segment
	instances   []instance
	stacks      []stack
	fingerprint string
	notes       []wasm.Instance
}

type instance struct{ memories, globals []uint32 }

type stack struct {
	name      string
	instances []uint32 // of the frames, innermost first
	frames    []wasm.Frame
}

func parseCoredump(sections []wasmbin.Section) (*coredump, error) {
	d := &coredump{}
	for _, s := range sections {
		if err := s.Read(func(c *wasmbin.Cursor) { d.readSection(s, c) }); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *coredump) readSection(s wasmbin.Section, c *wasmbin.Cursor) {
	switch {
	case s.ID == wasmbin.MemorySection:
		d.memories = wasmbin.ReadVector(c, d.memories, c.Limits)
	case s.ID == wasmbin.GlobalSection:
		d.globals = wasmbin.ReadVector(c, d.globals, c.Global)
	case s.ID == wasmbin.DataSection:
		d.segments = wasmbin.ReadVector(c, d.segments, c.Segment)
	case s.Name == instancesSection:
		for range c.Vector() {
			readVersion(c)
			c.Uint() // the module
			d.instances = append(d.instances, instance{wasmbin.ReadVector(c, nil, c.Uint), wasmbin.ReadVector(c, nil, c.Uint)})
		}
	case s.Name == stackSection:
		d.stacks = append(d.stacks, readStack(c))
	case s.Name == notesSection:
		readVersion(c)
		d.fingerprint = c.Name()
		for range c.Vector() {
			id, absent, note := c.Uint(), c.Name(), c.Name()
			d.notes = append(d.notes, wasm.Instance{Thread: backend.Thread{ID: int(id), Note: note}, Absent: fault.Code(absent)})
		}
	}
}

func readVersion(c *wasmbin.Cursor) {
	if version := c.Byte(); version != 0 {
		c.Failf("an item has the unknown version %d", version)
	}
}

func readStack(c *wasmbin.Cursor) stack {
	readVersion(c)
	s := stack{name: c.Name()}
	for range c.Vector() {
		readVersion(c)
		s.instances = append(s.instances, c.Uint())
		s.frames = append(s.frames, wasm.Frame{Function: c.Uint(), Offset: c.Uint()})
		skipValues(c) // the locals
		skipValues(c) // the operands
	}
	return s
}

func skipValues(c *wasmbin.Cursor) {
	const missing = 1
	for range c.Vector() {
		switch t := wasmbin.Type(c.Byte()); t {
		case missing:
		case wasmbin.I32, wasmbin.I64:
			c.SLEB()
		case wasmbin.F32:
			c.Bytes(4)
		case wasmbin.F64:
			c.Bytes(8)
		default:
			c.Failf("a value has the unknown type %#x", t)
		}
	}
}
