package tracee

import (
	"debug/elf"
	"encoding/binary"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

var order = binary.LittleEndian

// Host is the architecture of this machine, and so of every process that tlv can trace.
var Host = machine.Host()

func (t *thread) general() (*machine.Registers, error) {
	regs := &machine.Registers{Arch: Host, Words: make([]uint64, len(Host.Registers))}
	data, err := t.Registers(int(elf.NT_PRSTATUS), make([]byte, 8*len(regs.Words)))
	if err != nil {
		return nil, err
	}
	if _, err := binary.Decode(data, order, regs.Words); err != nil {
		return nil, fault.Unsupported.Errorf("thread %d runs 32-bit code: tlv reads 64-bit programs", t.Thread)
	}
	return regs, nil
}

func (t *thread) setGeneral(regs *machine.Registers) error {
	data, err := binary.Append(nil, order, regs.Words)
	if err != nil {
		return err
	}
	return t.SetRegisters(int(elf.NT_PRSTATUS), data)
}

// Registers returns the registers of a stopped thread.
func (g *Group) Registers(tid int) (*machine.Registers, error) {
	const largestFloatingSet = 528
	t, err := g.events.stoppedThread(tid)
	if err != nil {
		return nil, err
	}
	regs, err := t.general()
	if err != nil {
		return nil, g.process.explain(tid, err)
	}
	if floating, err := t.Registers(int(elf.NT_FPREGSET), make([]byte, largestFloatingSet)); err == nil {
		regs.Floating = floating
	}
	if Host.AuthNote != 0 {
		// The masks for data and for code, on processors that authenticate pointers.
		if masks, err := t.Registers(int(Host.AuthNote), make([]byte, 16)); err == nil {
			regs.AuthMask = order.Uint64(masks[8:])
		}
	}
	t.readScalable(regs)
	return regs, nil
}

// readScalable adds the scalable vectors, if the processor has any. Mostly the header is all there is to read.
func (t *thread) readScalable(regs *machine.Registers) {
	for _, note := range Host.ScalableNotes() {
		set, err := t.Registers(int(note), make([]byte, machine.ScalableHeaderSize))
		if header := machine.ScalableSet(set); header.InUse() {
			set, err = t.Registers(int(note), make([]byte, header.FullSize()))
		}
		if err == nil {
			regs.SetScalable(note, set)
		}
	}
}

// Pointer returns the thread pointer of a stopped thread.
func (g *Group) Pointer(tid int) (uint64, error) {
	t, err := g.events.stoppedThread(tid)
	if err != nil {
		return 0, err
	}
	pointer, err := t.Pointer()
	return pointer, g.process.explain(tid, err)
}

// explain describes the failure of a request to a thread that was killed while stopped.
func (p *process) explain(tid int, err error) error {
	if err != nil && unlessGone(err) == nil {
		return fault.Unreadable.Errorf("thread %d has exited: process %d was killed", tid, p.pid)
	}
	return err
}
