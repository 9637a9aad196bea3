package wasmdump

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/wasm"
)

var errNoMemory = fault.Unreadable.Errorf("it holds no memory, and so no variables. Wasmtime leaves shared memory out of " +
	"its dumps, and WasmEdge all memory; use tlv's `dump` command, or a raw image of the memory")

func errOtherModule(file *wasmfile.File, evidence string) error {
	return fault.MissingFile.Errorf("it was not made from %s: %s", file.Path(), evidence)
}

// snapshot returns the threads that were in a module, and their memory.
func (d *coredump) snapshot(file *wasmfile.File) (wasm.Snapshot, error) {
	// Other runtimes write only the thread that trapped.
	s := wasm.Snapshot{Partial: d.fingerprint == "" && len(d.stacks) <= 1}
	switch {
	case len(d.memories) == 0 || len(d.segments) == 0:
		return s, errNoMemory
	case d.fingerprint != "" && d.fingerprint != file.Fingerprint():
		return s, errOtherModule(file, "the code or data differ")
	}
	matching := make([]bool, len(d.instances))
	for i, candidate := range d.instances {
		matching[i] = d.matches(candidate, file)
	}
	if len(matching) > 0 && !slices.Contains(matching, true) {
		return s, errOtherModule(file, "no instance has that module's globals")
	}

	memoryIndex := d.memoryOf(matching)
	if int64(memoryIndex) >= int64(len(d.memories)) {
		return s, errNoMemory
	}
	for i, stack := range d.stacks {
		t := wasm.Instance{Thread: backend.Thread{ID: i + 1}}
		if len(d.notes) == len(d.stacks) {
			t = d.notes[i]
		}
		t.Name = stack.name
		frame := slices.IndexFunc(stack.instances, func(i uint32) bool { return int64(i) < int64(len(matching)) && matching[i] })
		switch {
		case t.Absent != "":
		case frame < 0:
			t.Absent, t.Note = fault.NotReady, "it was not in the module"
		case d.instances[stack.instances[frame]].memory() != memoryIndex:
			t.Absent, t.Note = fault.Unsupported, "it had a memory of its own"
		default:
			t.Globals = d.addresses(d.instances[stack.instances[frame]], file.BaseGlobals())
			t.Frames = stack.framesOf(stack.instances[frame])
		}
		s.Instances = append(s.Instances, t)
	}
	var err error
	s.Memory, err = newMemory(uint64(d.memories[memoryIndex].Min)*wasmbin.PageSize, memoryIndex, d.segments)
	return s, err
}

// framesOf leaves out the frames of other instances, which may be of other modules.
func (s stack) framesOf(instance uint32) (frames []wasm.Frame) {
	for i, frame := range s.frames {
		if s.instances[i] == instance {
			frames = append(frames, frame)
		}
	}
	return frames
}

// memoryOf returns the memory of the first instance that is both the module's and on a stack.
func (d *coredump) memoryOf(matching []bool) uint32 {
	for _, stack := range d.stacks {
		for _, i := range stack.instances {
			if int64(i) < int64(len(matching)) && matching[i] {
				return d.instances[i].memory()
			}
		}
	}
	if i := slices.Index(matching, true); i >= 0 {
		return d.instances[i].memory()
	}
	return 0
}

func (i instance) memory() uint32 {
	if len(i.memories) == 0 {
		return notCaptured
	}
	return i.memories[0]
}

// matches reports whether an instance can be one of a module. One that lists no globals can.
func (d *coredump) matches(candidate instance, file *wasmfile.File) bool {
	if len(candidate.globals) != len(file.Globals()) {
		return len(candidate.globals) == 0
	}
	for i, want := range file.Globals() {
		if slot := candidate.globals[i]; int64(slot) < int64(len(d.globals)) && want.Type == wasmbin.I32 {
			fixed := !want.Mutable && want.Init.Known && !want.Init.Relative
			if got := d.globals[slot]; got.Type != want.Type || fixed && got.Init != want.Init {
				return false
			}
		}
	}
	return true
}

// addresses returns those of the wanted globals that the dump has.
func (d *coredump) addresses(of instance, wanted []uint32) map[uint32]uint64 {
	values := map[uint32]uint64{}
	for _, index := range wanted {
		if int(index) < len(of.globals) && int64(of.globals[index]) < int64(len(d.globals)) {
			if value := d.globals[of.globals[index]].Init; value.Known && !value.Relative {
				values[index] = uint64(value.Value)
			}
		}
	}
	return values
}

// maxMemory is all that 32 bits can address.
const maxMemory = 1 << 32

// A memory is zeros, except for its pieces.
type memory struct {
	size   uint64
	pieces []piece // in order, and apart
}

type piece struct {
	start uint64
	data  []byte
}

func (p piece) end() uint64 { return p.start + uint64(len(p.data)) }

func newMemory(size uint64, index uint32, segments []wasmbin.Segment) (*memory, error) {
	if size > maxMemory {
		return nil, fault.Unreadable.Errorf("it is damaged: its memory claims %d bytes", size)
	}
	m := &memory{size: size}
	for _, s := range segments {
		if !s.Address.Known || s.Address.Relative {
			return nil, fault.Unreadable.Errorf("it is damaged: a segment has no address")
		}
		if s.Memory == index && len(s.Data) > 0 {
			m.pieces = append(m.pieces, piece{uint64(s.Address.Value), s.Data})
		}
	}
	if len(m.pieces) == 0 {
		return nil, errNoMemory
	}
	slices.SortFunc(m.pieces, func(a, b piece) int { return cmp.Compare(a.start, b.start) })
	for i, p := range m.pieces {
		if p.end() > size || i > 0 && p.start < m.pieces[i-1].end() {
			return nil, fault.Unreadable.Errorf("it is damaged: the segment at %#x overlaps another, or the memory's end", p.start)
		}
	}
	return m, nil
}

func (m *memory) Size() uint64 { return m.size }

func (m *memory) ReadMemory(addr uint64, buf []byte) error {
	if addr > m.size || uint64(len(buf)) > m.size-addr {
		return fault.Unreadable.Errorf("cannot read %d bytes at %#x: the memory ends at %#x", len(buf), addr, m.size)
	}
	clear(buf)
	first := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].end() > addr })
	for _, p := range m.pieces[first:] {
		if p.start >= addr+uint64(len(buf)) {
			break
		}
		from := max(p.start, addr)
		copy(buf[from-addr:], p.data[from-p.start:])
	}
	return nil
}
