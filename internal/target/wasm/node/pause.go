package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/wasm"
)

// idleTimeout is how long threads get to pause once they have the request. An idle one never does.
const idleTimeout = 100 * time.Millisecond

// A stop is what one pause has found.
type stop struct {
	instances []wasm.Instance
	frames    map[int]*frame // of each thread that has an instance
	memory    *frame         // the first of them, or nil
}

// Paused implements backend.Pauser.
func (p *process) Paused() bool { return p.stop != nil }

// Resume implements backend.Pauser.
func (p *process) Resume() error {
	p.stop = nil
	return p.disable()
}

// Pause implements backend.Pauser.
func (p *process) Pause(ctx context.Context) error {
	if p.Paused() {
		return nil
	}
	err := p.pause(ctx)
	if err != nil {
		_ = p.Resume() // it fails only if the connection is gone, which err already reports
	}
	return err
}

func (p *process) pause(ctx context.Context) error {
	answered, err := p.enable(ctx)
	if err == nil {
		answered, err = p.askAll(ctx, answered, "Debugger.pause")
	}
	if err == nil {
		err = p.awaitPauses(ctx, answered)
	}
	if err != nil {
		return err
	}
	p.stop = &stop{frames: map[int]*frame{}}
	for _, t := range p.threadList.list() {
		instance, err := p.instanceOf(t)
		if errors.Is(err, errExited) {
			continue
		}
		if err != nil {
			return err
		}
		if t.unresponsive && instance.Absent != "" {
			instance.Note = "it does not answer: it is blocked in native code"
		}
		p.stop.instances = append(p.stop.instances, instance)
	}
	snapshot := wasm.Snapshot{Instances: p.stop.instances}
	if p.stop.memory != nil {
		snapshot.Memory = p.stop.memory
	}
	return p.Update(snapshot)
}

// awaitPauses gives all threads one short time to pause.
func (p *process) awaitPauses(ctx context.Context, threads []*thread) error {
	running := slices.Clone(threads)
	for timeout := time.After(idleTimeout); ; {
		running = slices.DeleteFunc(running, func(t *thread) bool {
			_, paused := p.threadList.framesIn(t, p.module)
			return paused
		})
		if len(running) == 0 {
			return nil
		}
		select {
		case <-p.threadList.changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			// On a loaded machine a busy thread may not have run yet. It pauses before it answers.
			_, err := p.askAll(ctx, running, roundTrip)
			return err
		}
	}
}

func absent(t *thread, code fault.Code, note string) wasm.Instance {
	instance := wasm.Instance{Thread: t.Thread, Absent: code}
	instance.Note = note
	return instance
}

func (p *process) instanceOf(t *thread) (wasm.Instance, error) {
	frames, _ := p.threadList.framesIn(t, p.module)
	if len(frames) == 0 {
		return absent(t, fault.NotReady, "idle: it is not running the module's code"), nil
	}
	f := &frame{process: p, thread: t, id: frames[0].CallFrameID}
	globals, err := f.globals(p.File.BaseGlobals())
	if err == nil {
		err = f.readSize()
	}
	if err != nil {
		return wasm.Instance{}, err
	}
	if p.stop.memory == nil {
		p.stop.memory = f
	} else if shared, err := p.sharesMemory(f, globals[p.File.TLSBase]); !shared {
		return absent(t, fault.Unsupported, "it has a memory of its own, and tlv reads only that of "+p.stop.memory.thread.Name), err
	}
	p.stop.frames[t.ID] = f
	instance := wasm.Instance{Thread: t.Thread, Globals: globals}
	for _, call := range frames {
		if function, offset, ok := p.File.FunctionAt(call.Location.ColumnNumber); ok {
			instance.Frames = append(instance.Frames, wasm.Frame{Function: function, Offset: offset})
		}
	}
	return instance, nil
}

// sharesMemory reports whether a thread's block is in the memory that tlv reads. Threads may
// run one module on several memories, and the inspector does not tell them apart.
func (p *process) sharesMemory(f *frame, base uint64) (bool, error) {
	block := p.File.TLS()
	if p.File.Threading != wasmfile.SharedMemory || block == nil {
		return p.File.Threading == wasmfile.SharedMemory, nil
	}
	size := min(block.Size, maxTransfer)
	if base+size > min(f.size, p.stop.memory.size) {
		return f.size == p.stop.memory.size, nil
	}
	own, common := make([]byte, size), make([]byte, size)
	err := errors.Join(f.ReadMemory(base, own), p.stop.memory.ReadMemory(base, common))
	return err == nil && slices.Equal(own, common), err
}

var errRunning = fault.NotReady.Errorf("a WebAssembly guest can be read only while it is paused")

// Threads implements backend.Process. While the process runs, they are those of the last pause.
func (p *process) Threads() ([]backend.Thread, error) {
	if err := context.Cause(p.connection.ended); err != nil {
		return nil, err
	}
	return p.Guest.Threads()
}

// Modules implements backend.Loader.
func (p *process) Modules() ([]*backend.Module, error) {
	if p.Paused() && !p.HasBias() {
		return nil, fault.NotReady.Errorf("every thread is idle, so the address of the position-independent module is not known")
	}
	return p.Guest.Modules()
}

// Block implements backend.Loader.
func (p *process) Block(tid int, m *backend.Module, trail *backend.Trail) (uint64, error) {
	if !p.Paused() {
		return 0, errRunning
	}
	return p.Guest.Block(tid, m, trail)
}

// Calls implements backend.CallLister.
func (p *process) Calls(tid int) ([]backend.Call, error) {
	if !p.Paused() {
		return nil, errRunning
	}
	return p.Guest.Calls(tid)
}
