package node

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/target/wasm"
	"github.com/tlv/tlv/internal/target/wasm/wasmdump"
)

// maxTransfer is how much memory one request carries.
const maxTransfer = 1 << 20

// A frame is a paused call in the module, through which its instance is read. The expressions
// that tlv evaluates there are made of numbers alone, never of text from the module.
type frame struct {
	process *process
	thread  *thread
	id      string
	size    uint64 // of the memory
}

func (f *frame) evaluate(expression string, value any) error {
	var answer struct {
		Result struct {
			Value       json.RawMessage
			Description string
		}
		ExceptionDetails *struct{}
	}
	arguments := params{"callFrameId": f.id, "expression": expression, "returnByValue": true, "silent": true}
	if err := f.process.connection.call(f.process.monitor.Context(), f.thread, "Debugger.evaluateOnCallFrame", arguments, &answer); err != nil {
		return err
	}
	if answer.ExceptionDetails != nil || json.Unmarshal(answer.Result.Value, value) != nil {
		reason, _, _ := strings.Cut(answer.Result.Description, "\n")
		return fault.Unreadable.Errorf("the inspector cannot reach the instance of thread %d: %q", f.thread.ID, reason)
	}
	return nil
}

func (f *frame) readSize() error { return f.evaluate("memories[0].buffer.byteLength", &f.size) }

// globals returns the bits of some globals. It leaves out vectors and references.
func (f *frame) globals(indexes []uint32) (map[uint32]uint64, error) {
	described := f.process.File.Globals()
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(i uint32) bool { return described[i].Type < wasmbin.F64 })
	list, err := json.Marshal(append([]uint32{}, indexes...))
	if err != nil {
		return nil, err
	}
	var texts []string
	if err := f.evaluate(fmt.Sprintf(`%s.map(i => "" + globals[i].value)`, list), &texts); err != nil {
		return nil, err
	}
	values := map[uint32]uint64{}
	for i, index := range indexes[:min(len(indexes), len(texts))] {
		values[index], err = bitsOf(texts[i], described[index].Type)
		if err != nil {
			return nil, fault.Unreadable.Errorf("global %d of thread %d: %w", index, f.thread.ID, err)
		}
	}
	return values, nil
}

func bitsOf(text string, t wasmbin.Type) (uint64, error) {
	switch t {
	case wasmbin.F32:
		value, err := strconv.ParseFloat(text, 32)
		return uint64(math.Float32bits(float32(value))), err
	case wasmbin.F64:
		value, err := strconv.ParseFloat(text, 64)
		return math.Float64bits(value), err
	case wasmbin.I32:
		value, err := strconv.ParseInt(text, 10, 32)
		return uint64(uint32(value)), err
	default:
		value, err := strconv.ParseInt(text, 10, 64)
		return uint64(value), err
	}
}

// Size implements wasm.Memory.
func (f *frame) Size() uint64 { return f.size }

// transfer calls move with each piece of buf, and an expression for the memory that it stands for.
func (f *frame) transfer(addr uint64, buf []byte, move func(window string, piece []byte) error) error {
	if addr > f.size || uint64(len(buf)) > f.size-addr {
		return fault.Unreadable.Errorf("cannot reach %d bytes at %#x: the memory ends at %#x", len(buf), addr, f.size)
	}
	for piece := range slices.Chunk(buf, maxTransfer) {
		if err := move(fmt.Sprintf("Buffer.from(memories[0].buffer, %d, %d)", addr, len(piece)), piece); err != nil {
			return err
		}
		addr += uint64(len(piece))
	}
	return nil
}

// ReadMemory implements backend.Memory.
func (f *frame) ReadMemory(addr uint64, buf []byte) error {
	return f.transfer(addr, buf, func(window string, piece []byte) error {
		var data []byte
		if err := f.evaluate(window+`.toString("base64")`, &data); err != nil {
			return err
		}
		if copy(piece, data) != len(piece) {
			return fault.Unreadable.Errorf("the inspector gave %d bytes instead of %d", len(data), len(piece))
		}
		return nil
	})
}

// WriteMemory implements backend.MemoryWriter.
func (f *frame) WriteMemory(addr uint64, data []byte) error {
	return f.transfer(addr, data, func(window string, piece []byte) error {
		return f.evaluate(fmt.Sprintf(`%s.write("%x", "hex")`, window, piece), new(int))
	})
}

func (p *process) memory() (*frame, error) {
	switch {
	case !p.Paused():
		return nil, errRunning
	case p.stop.memory == nil:
		return nil, fault.NotReady.Errorf("every thread is idle, and the inspector gives a module's memory only to one that runs its code")
	}
	return p.stop.memory, nil
}

// ReadMemory implements backend.Memory.
func (p *process) ReadMemory(addr uint64, buf []byte) error {
	memory, err := p.memory()
	if err != nil {
		return err
	}
	return memory.ReadMemory(addr, buf)
}

// WriteMemory implements backend.MemoryWriter.
func (p *process) WriteMemory(addr uint64, data []byte) error {
	memory, err := p.memory()
	if err != nil {
		return err
	}
	return memory.WriteMemory(addr, data)
}

// Dump implements backend.Dumper.
func (p *process) Dump(w io.WriteSeeker, tlsOnly bool) error {
	if tlsOnly {
		return fault.Unsupported.Errorf("what a wasm coredump leaves out reads as zeros, so it must hold all memory; leave out -tls")
	}
	memory, err := p.memory()
	if err != nil {
		return err
	}
	all := make([]uint32, len(p.File.Globals()))
	for i := range all {
		all[i] = uint32(i)
	}
	instances := slices.Clone(p.stop.instances)
	for i := range instances {
		if f := p.stop.frames[instances[i].ID]; f != nil {
			instances[i].Globals, err = f.globals(all)
			if err != nil {
				return err
			}
		}
	}
	return wasmdump.Write(w, p.File, wasm.Snapshot{Memory: memory, Instances: instances}, p.monitor)
}
