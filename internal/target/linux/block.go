package linux

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
	"github.com/tlv/tlv/tls"
)

// coded gives an error of package tls its fault code.
func coded(err error) error {
	switch {
	case errors.Is(err, tls.ErrNotAllocated):
		return fault.NotAllocated.Errorf("%w", err)
	case errors.Is(err, tls.ErrNotReady):
		return fault.NotReady.Errorf("%w", err)
	case errors.Is(err, tls.ErrZeroed):
		return fault.Unreadable.Errorf("%w", err)
	case errors.Is(err, errors.ErrUnsupported):
		return fault.Unsupported.Errorf("%w", err)
	}
	return err
}

// prepare makes p.runtime usable. It fails until the loader has published r_debug.
func (p *program) prepare() (err error) {
	if p.runtime != nil {
		return nil
	}
	if !p.static && p.debug == 0 {
		if err := p.list(); err != nil {
			return err
		}
		if p.debug == 0 && p.linkErr == nil {
			return fault.NotReady.Errorf("%w: the dynamic loader has not run yet", tls.ErrNotReady)
		}
	}
	p.runtime, err = tls.New(p, p.process.Arch().Machine, p.debug)
	return err
}

// begin takes the first step of every lookup, and returns the thread pointer.
func (p *program) begin(tid int, trail *backend.Trail) (uint64, error) {
	pointer, err := p.threadPointer(tid)
	if err != nil {
		return 0, err
	}
	if trail != nil {
		origin := "register " + p.process.Arch().ThreadPointer
		if p.observer != nil {
			origin = "from the C library's record that has the thread's id, with no stop"
		}
		if pointer.Recovered {
			origin = "recovered from the C library's record of the thread, since the core lacks " + p.process.Arch().ThreadPointer
		}
		if pointer.Owner != 0 {
			origin += fmt.Sprintf("; shared with thread %d, after a raw clone", pointer.Owner)
		}
		trail.Addf("thread pointer", "%#x (%s)", pointer.Value, origin)
	}
	if pointer.Value == 0 {
		return 0, fault.NotReady.Errorf("%w: thread %d has no thread pointer yet", tls.ErrNotReady, tid)
	}
	if err := p.prepare(); err != nil {
		return 0, err
	}
	return pointer.Value, p.checkControlBlock(tid, pointer.Value)
}

func (p *program) block(tid int, m *module, trail *backend.Trail) (uint64, error) {
	tp, err := p.begin(tid, trail)
	if err != nil {
		return 0, err
	}
	placement, err := p.place(m)
	if err != nil {
		return 0, err
	}
	block, err := p.runtime.Block(tp, placement)
	if trail != nil {
		explainBlock(trail, m, placement, block)
	}
	if errors.Is(err, tls.ErrZeroed) && !p.live {
		return 0, zeroedError(tid, err)
	}
	return block.Address, coded(err)
}

func (p *program) blockSlot(tid int, m *module) (uint64, error) {
	tp, err := p.begin(tid, nil)
	if err != nil {
		return 0, err
	}
	placement, err := p.place(m)
	if err != nil {
		return 0, err
	}
	slot, err := p.runtime.AllocationSlot(tp, placement)
	return slot, coded(err)
}

func (p *program) place(m *module) (tls.Placement, error) {
	if m.placement != nil && (m.placedAt == p.epoch || m.permanent && m.placement.Static) {
		return *m.placement, nil
	}
	if err := p.checkPlaceable(m); err != nil {
		return tls.Placement{}, err
	}
	segment, _ := m.image.Segment(elf.PT_TLS)
	placement, err := p.runtime.Place(tls.Module{Segment: segment, Executable: m.executable, Bias: m.Bias, LinkMap: m.link.Addr})
	if err != nil {
		return tls.Placement{}, coded(fmt.Errorf("%w (%s)", err, m.name()))
	}
	// dlopen gives out a static block before it copies the initial values over those of the last library there.
	if placement.Static && p.live {
		if err := p.checkStage(m, loaded.Initialized); err != nil {
			return tls.Placement{}, err
		}
	}
	misaligned := segment.Align > 1 && segment.Vaddr%segment.Align != 0
	if misaligned && m.executable && (p.static || p.process.Arch().TLS.Variant1) {
		p.options.Monitor.Warnf("the TLS segment of %s starts off its alignment, which some linkers and C libraries "+
			"ignore: tlv shows the block where the C library put it", m.name())
	}
	m.placement, m.placedAt = &placement, p.epoch
	return placement, nil
}

func (p *program) checkPlaceable(m *module) error {
	switch {
	case m.image.Headers == nil:
		_, err := m.open()
		return fault.MissingFile.Errorf("the core does not show the headers of %s: %w", m.name(), err)
	case m.TLSSize == 0:
		return fault.NoSymbol.Errorf("%s has no thread-local block", m.name())
	case m.executable || m.link.Addr != 0:
		return nil
	case p.linkErr != nil:
		return fault.Unreadable.Errorf("the block of %s cannot be found: %w", m.name(), p.linkErr)
	case p.static:
		return fault.Unsupported.Errorf("%s was loaded by a static program, whose list of libraries tlv cannot read", m.name())
	}
	return fault.NotReady.Errorf("%w: the dynamic loader has not listed %s yet", tls.ErrNotReady, m.name())
}

func explainBlock(trail *backend.Trail, m *module, placement tls.Placement, block tls.Block) {
	trail.Addf("module", "%s, id %d, a block of %d bytes", m.name(), placement.ModuleID, m.TLSSize)
	switch {
	case placement.Static && m.executable:
		trail.Addf("static offset", "%+d from the thread pointer (by the ABI's rule for the executable)", placement.Offset)
	case placement.Static:
		trail.Addf("static offset", "%+d from the thread pointer (from the link map at %#x)", placement.Offset, m.link.Addr)
	case block.DTV != 0:
		trail.Addf("DTV", "%#x", block.DTV)
	}
	if block.DTV != 0 && placement.Generation != 0 {
		status := "up to date"
		if block.Generation < placement.Generation {
			status = "older than the module, so its slot does not count"
		}
		trail.Addf("generation", "the module's is %d; the DTV's is %d, %s", placement.Generation, block.Generation, status)
	}
	if block.Slot != 0 {
		explainSlot(trail, "DTV slot", placement.ModuleID, block.Slot, block.Address)
	}
	if block.Address != 0 {
		trail.Addf("block", "%#x", block.Address)
	}
}

func explainSlot(trail *backend.Trail, label string, number, slot, content uint64) {
	if content == 0 {
		trail.Addf(label, "%d, at %#x, is empty", number, slot)
	} else {
		trail.Addf(label, "%d, at %#x, holds %#x", number, slot, content)
	}
}

// controlBlock's regions can nest: in variant II the TCB is the start of struct pthread.
func (p *program) controlBlock(tid int) ([]backend.Region, error) {
	tp, err := p.begin(tid, nil)
	if err != nil {
		return nil, err
	}
	tcb := backend.Region{Name: "TCB", Start: tp, End: tp + p.process.Arch().TLS.TCBSize}
	thread, err := p.runtime.Thread(tp)
	if errors.Is(err, errors.ErrUnsupported) {
		return []backend.Region{tcb}, nil
	}
	if err != nil {
		return nil, coded(err)
	}
	return []backend.Region{
		{Name: "struct pthread", Start: thread.Start, End: thread.End},
		tcb,
		{Name: "DTV", Start: thread.DTVStart, End: thread.DTVEnd},
	}, nil
}
