package tracee

import (
	"debug/elf"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

var order = binary.LittleEndian

// Host is the architecture of this machine, and so of every process that tlv can trace.
var Host, slots = describeHost()

// registerSlots are positions in the general registers.
type registerSlots struct{ pc, flags, callNumber, callArgument, callResult int }

func describeHost() (*machine.Arch, registerSlots) {
	a := machine.AMD64
	at := func(name string) int {
		return slices.IndexFunc(a.Registers, func(r machine.Register) bool { return r.Name == name })
	}
	if runtime.GOARCH == "arm64" {
		a = machine.ARM64
		return a, registerSlots{at("pc"), at("pstate"), at("x8"), at("x0"), at("x0")}
	}
	return a, registerSlots{at("rip"), at("eflags"), at("orig_rax"), at("rdi"), at("rax")}
}

// untagged drops the top byte of an address where the processor ignores it.
func untagged(addr uint64) uint64 {
	if Host == machine.ARM64 {
		return addr &^ (0xff << 56)
	}
	return addr
}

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
	const noteAuthMasks, largestFloatingSet = 0x406, 528
	t, err := g.resting(tid)
	if err != nil {
		return nil, err
	}
	regs, err := t.general()
	if err != nil {
		return nil, g.explain(tid, err)
	}
	if floating, err := t.Registers(int(elf.NT_FPREGSET), make([]byte, largestFloatingSet)); err == nil {
		regs.Floating = floating
	}
	if Host == machine.ARM64 {
		// The masks for data and for code, on processors that authenticate pointers.
		if masks, err := t.Registers(noteAuthMasks, make([]byte, 16)); err == nil {
			regs.AuthMask = order.Uint64(masks[8:])
		}
	}
	return regs, nil
}

// Pointer returns the thread pointer of a stopped thread.
func (g *Group) Pointer(tid int) (uint64, error) {
	t, err := g.resting(tid)
	if err != nil {
		return 0, err
	}
	pointer, err := t.Pointer()
	return pointer, g.explain(tid, err)
}

// explain puts into words the failure of a request to a thread that was killed while stopped.
func (g *Group) explain(tid int, err error) error {
	if err != nil && unlessGone(err) == nil {
		return fault.Unreadable.Errorf("thread %d has exited: process %d was killed", tid, g.pid)
	}
	return err
}

// restarts reports whether the result of a system call is one of the kernel's private codes
// that make it start again.
func restarts(regs *machine.Registers) bool {
	result := int64(regs.Words[slots.callResult])
	return result >= -516 && result <= -512 && int64(regs.Words[slots.callNumber]) >= 0
}

// nextInstruction returns where a thread at rest goes on. To restart a system call, arm64 has
// moved the program counter back by now, but x86-64 does so later.
func nextInstruction(regs *machine.Registers) uint64 {
	if Host == machine.AMD64 && restarts(regs) {
		return regs.PC() - uint64(len(amd64Call))
	}
	return regs.PC()
}
