package linux

import (
	"io"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

const (
	// maxDumpedStack is how much of each stack a small dump keeps, from the newest frame on.
	maxDumpedStack = 1 << 20
	// maxDumpedBlock is how much of one block or emulated variable it keeps.
	maxDumpedBlock = 1 << 30
)

// Dump needs the process to be paused.
func (t *target) Dump(w io.WriteSeeker, tlsOnly bool) error {
	if _, ok := t.Linux.(backend.Observer); ok {
		return backend.NeedsStop("a dump")
	}
	options := core.Options{Monitor: t.options.Monitor}
	if tlsOnly {
		var err error
		if options.Only, err = t.neededMemory(); err != nil {
			return err
		}
	}
	return core.Write(w, t.Linux, options)
}

// recorder notes which pages of a live process are read.
type recorder struct {
	backend.Linux
	backend.Pauser
	backend.Pager
	pages map[uint64]bool
}

func (r *recorder) Executable() string { return executableOf(r.Linux) }

func (r *recorder) ReadMemory(addr uint64, buf []byte) error {
	err := r.Linux.ReadMemory(addr, buf)
	if err == nil {
		r.keep(addr, uint64(len(buf)))
	}
	return err
}

func (r *recorder) keep(addr, size uint64) {
	addr = r.Arch().Untagged(addr)
	end := addr + min(size, maxDumpedBlock)
	for page := addr &^ (loaded.PageSize - 1); page < end; page += loaded.PageSize {
		r.pages[page] = true
	}
}

// neededMemory returns the memory that a reader of thread-locals and stacks needs. It asks every
// question again, with nothing cached, and keeps what the answers read.
func (t *target) neededMemory() ([]backend.Region, error) {
	r := &recorder{Linux: t.Linux, Pauser: t.Linux.(backend.Pauser), Pager: t.Linux.(backend.Pager), pages: map[uint64]bool{}}
	p, err := newProgram(r, t.options)
	if err != nil {
		return nil, err
	}
	threads, err := t.Threads()
	if err != nil {
		return nil, err
	}
	mappings, err := t.Mappings()
	if err != nil {
		return nil, err
	}
	for _, thread := range threads {
		r.keepThread(p, thread.ID, mappings)
	}
	for _, m := range p.modules {
		if err := t.options.Monitor.Context().Err(); err != nil {
			return nil, err
		}
		r.keepModule(p, m, threads)
	}
	regions := []backend.Region{}
	for _, page := range slices.Sorted(maps.Keys(r.pages)) {
		regions = append(regions, backend.Region{Start: page, End: page + loaded.PageSize})
	}
	return regions, nil
}

// keepThread and keepModule ignore failures: a question that has no answer now fails the same way in the dump.
func (r *recorder) keepThread(p *program, tid int, mappings addressSpace) {
	regions, _ := p.controlBlock(tid)
	if registers, err := r.Registers(tid); err == nil {
		regions = append(regions, mappings.stackAbove(r.Arch().Untagged(registers.SP()), maxDumpedStack))
	}
	for _, region := range regions {
		r.keep(region.Start, region.End-region.Start)
	}
	if addr, err := p.errno(tid, nil); err == nil {
		r.keep(addr, 4)
	}
	_, _ = p.keys(tid)
}

func (r *recorder) keepModule(p *program, m *module, threads []backend.Thread) {
	for _, thread := range threads {
		if m.TLSSize == 0 {
			break
		}
		if addr, err := p.block(thread.ID, m, nil); err == nil {
			r.keep(addr, m.TLSSize)
		}
	}
	file, err := m.open() // which for the vDSO reads it
	if err != nil {
		return
	}
	// Accessors reach thread-locals through these tables, and aarch64's stack protector reads this guard.
	for _, name := range []string{".got", ".got.plt"} {
		if section, ok := file.Section(name); ok {
			r.keep(m.Bias+section.Addr, section.Size)
		}
	}
	if guard := m.export("__stack_chk_guard"); guard != 0 {
		r.keep(guard, 8)
	}
	for _, symbol := range file.Symbols().ThreadLocals() {
		_, _ = p.binding(m, symbol)
		if symbol.Kind != object.Emulated {
			continue
		}
		for _, thread := range threads {
			if addr, err := p.emulated(thread.ID, m, m.Bias+symbol.Value, nil); err == nil {
				r.keep(addr, symbol.Size)
			}
		}
	}
}
