// Package wasm is what the WebAssembly back ends have in common: it turns the instances of
// a module, and their memory, into threads and their TLS blocks.
package wasm

import (
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
)

// Memory is a guest's linear memory.
type Memory interface {
	backend.Memory
	Size() uint64
}

// Instance is one thread of the host, and what it holds of the module.
type Instance struct {
	backend.Thread
	// Absent, if set, means that the thread has no usable instance, for the reason in its Note.
	Absent fault.Code
	// Globals has the bits of the globals whose values are known, by index.
	Globals map[uint32]uint64
	// Frames has the calls within the module, innermost first.
	Frames []Frame
}

// Frame is a position in a module's code.
type Frame struct{ Function, Offset uint32 }

// Snapshot is a guest at one moment.
type Snapshot struct {
	Memory    Memory
	Instances []Instance
	// Partial means that there may be threads besides the Instances.
	Partial bool
}

// Options holds what a Guest needs besides its module. Every field may be left out.
type Options struct {
	Monitor *monitor.Monitor
	// Offset returns the offset of one of a file's thread-locals in its block.
	Offset func(file object.File, name string) (uint64, bool)
}

// Guest is a module and its threads. It implements backend.Loader, and the part of
// backend.Process that is not memory.
type Guest struct {
	File *wasmfile.File

	options Options
	module  *backend.Module
	hasBias bool // whether the module's address is known
	threads []thread
	// ids numbers the inferred threads by their bases, for as long as tlv runs.
	ids map[uint64]int
	// recordOffset is the offset of wasi-libc's record in a block, once it is known.
	recordOffset *uint64
}

type thread struct {
	backend.Thread
	base   uint64
	origin string // of the base
	absent fault.Code
	frames []Frame
}

// New returns a Guest with no threads yet.
func New(file *wasmfile.File, options Options) *Guest {
	g := &Guest{File: file, options: options, ids: map[uint64]int{}, module: &backend.Module{
		Path: file.Path(), BuildID: file.BuildID(),
		Open: func() (object.File, error) { return file, nil },
	}}
	if block := file.TLS(); block != nil {
		g.module.TLSSize = block.Size
	}
	if !file.PIC() {
		g.setBias(0)
	}
	return g
}

func (g *Guest) setBias(bias uint64) {
	start, end := g.File.DataRange()
	g.module.Bias, g.module.Start, g.module.End, g.hasBias = bias, bias+start, bias+end, true
}

// Arch implements backend.Process.
func (g *Guest) Arch() *machine.Arch { return machine.Wasm32 }

// Threads implements backend.Process.
func (g *Guest) Threads() ([]backend.Thread, error) {
	var threads []backend.Thread
	for _, t := range g.threads {
		threads = append(threads, t.Thread)
	}
	return threads, nil
}

// Modules implements backend.Loader.
func (g *Guest) Modules() ([]*backend.Module, error) { return []*backend.Module{g.module}, nil }

// HasBias reports whether the module's Bias is known.
func (g *Guest) HasBias() bool { return g.hasBias }

// ZeroBase is the note on the thread-locals of a thread that really keeps them at address 0.
const ZeroBase = "zero-base"

// ThreadPointer implements backend.Loader. A thread's TLS base serves as its thread pointer.
func (g *Guest) ThreadPointer(tid int) (backend.ThreadPointer, error) {
	base, err := g.Block(tid, g.module, nil)
	if err == nil && base == 0 {
		return backend.ThreadPointer{Caveat: ZeroBase}, nil
	}
	return backend.ThreadPointer{Value: base}, err
}

// Block implements backend.Loader.
func (g *Guest) Block(tid int, _ *backend.Module, trail *backend.Trail) (uint64, error) {
	i := slices.IndexFunc(g.threads, func(t thread) bool { return t.ID == tid })
	if i < 0 {
		return 0, fault.NoSymbol.Errorf("no thread has the id %d", tid)
	}
	t := g.threads[i]
	if t.absent != "" {
		return 0, t.absent.Errorf("this thread has no TLS to read (%s)", t.Note)
	}
	trail.Addf("threading", "%s", g.File.Threading)
	trail.Addf("block", "%#x, %s", t.base, t.origin)
	return t.base, nil
}

// Calls implements backend.CallLister.
func (g *Guest) Calls(tid int) ([]backend.Call, error) {
	i := slices.IndexFunc(g.threads, func(t thread) bool { return t.ID == tid })
	switch {
	case i < 0:
		return nil, fault.NoSymbol.Errorf("no thread has the id %d", tid)
	case len(g.threads[i].frames) == 0 && g.threads[i].absent != "":
		return nil, g.threads[i].absent.Errorf("this thread has no stack to show (%s)", g.threads[i].Note)
	case len(g.threads[i].frames) == 0:
		return nil, fault.Unsupported.Errorf("this thread was found in memory, and only the runtime knows its stack")
	}
	var calls []backend.Call
	for _, frame := range g.threads[i].frames {
		inFile, inCode, ok := g.File.Position(frame.Function, frame.Offset)
		if !ok {
			return calls, fault.Unreadable.Errorf("a frame is at offset %d of function %d, which the module does not have", frame.Offset, frame.Function)
		}
		calls = append(calls, backend.Call{PC: inFile, Code: inCode, Function: g.File.FunctionName(frame.Function)})
	}
	return calls, nil
}
