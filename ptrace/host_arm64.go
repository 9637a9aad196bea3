package ptrace

import (
	"encoding/binary"
	"syscall"
)

type arm64 struct{}

func init() { host = arm64{} }

const (
	noteTLS         = 0x401
	noteBreakpoints = 0x402
	noteWatchpoints = 0x403
	bankHeader      = 8
	bankSlot        = 16
	bankSize        = bankHeader + 16*bankSlot
)

var order = binary.LittleEndian

func (arm64) pointer(t Thread) (uint64, error) {
	var buf [8]byte
	_, err := t.Registers(noteTLS, buf[:])
	return order.Uint64(buf[:]), err
}

func (arm64) firedTriggers(Thread) (uint64, error) { return 0, nil }

func (arm64) triggerLimits(t Thread) (instructions, writes, total int, err error) {
	var breakpoints, watchpoints [bankHeader]byte
	if _, err = t.Registers(noteBreakpoints, breakpoints[:]); err == nil {
		_, err = t.Registers(noteWatchpoints, watchpoints[:])
	}
	instructions, writes = int(breakpoints[0]), int(watchpoints[0])
	return instructions, writes, instructions + writes, err
}

func (arm64) setTriggers(t Thread, triggers []Trigger) error {
	const enabledForUser, onStore = 0b101, 2 << 3
	var breakpoints, watchpoints []byte
	for _, trigger := range triggers {
		if trigger.Size == 0 {
			breakpoints = appendSlot(breakpoints, trigger.Addr, 0b1111<<5|enabledForUser)
			continue
		}
		bytes := (uint64(1)<<trigger.Size - 1) << (trigger.Addr % 8)
		watchpoints = appendSlot(watchpoints, trigger.Addr&^7, bytes<<5|onStore|enabledForUser)
	}
	if err := t.setBank(noteBreakpoints, breakpoints); err != nil {
		return err
	}
	return t.setBank(noteWatchpoints, watchpoints)
}

func appendSlot(slots []byte, addr, control uint64) []byte {
	return order.AppendUint64(order.AppendUint64(slots, addr), control)
}

// setBank writes no slot that was never used, because the kernel reserves each one that is
// written for the life of the thread.
func (t Thread) setBank(note int, slots []byte) error {
	old, err := t.Registers(note, make([]byte, bankSize))
	if err != nil {
		return err
	}
	if len(slots) > int(old[0])*bankSlot {
		return syscall.ENOSPC
	}
	bank := append(make([]byte, bankHeader), slots...)
	for len(bank) < len(old) && order.Uint32(old[len(bank)+8:]) != 0 {
		bank = appendSlot(bank, 0, 0)
	}
	return t.SetRegisters(note, bank)
}
