package ptrace

import "syscall"

// Trigger is what one debug register does: it raises SIGTRAP when the thread writes to the
// Size bytes at Addr, or with Size 0, executes the instruction there.
//
// On x86-64, Size is 1, 2, 4 or 8 and divides Addr, and the signal follows the write.
// On aarch64, the bytes lie in one aligned 8-byte word, and the signal precedes the write.
type Trigger struct {
	Addr uint64
	Size int
}

const (
	offsetOfDebugRegisters = 848 // u_debugreg in x86-64's struct user
	addressRegisters       = 4
	statusRegister         = 6
	controlRegister        = 7

	noteBreakpoints = 0x402
	noteWatchpoints = 0x403
	bankHeader      = 8
	bankSlot        = 16
	bankSize        = bankHeader + 16*bankSlot
)

// TriggerLimits returns how many triggers a thread can have on instructions, on writes, and in all.
func (t Thread) TriggerLimits() (instructions, writes, total int, err error) {
	if !onARM64 {
		return addressRegisters, addressRegisters, addressRegisters, nil
	}
	var breakpoints, watchpoints [bankHeader]byte
	if _, err = t.Registers(noteBreakpoints, breakpoints[:]); err == nil {
		_, err = t.Registers(noteWatchpoints, watchpoints[:])
	}
	instructions, writes = int(breakpoints[0]), int(watchpoints[0])
	return instructions, writes, instructions + writes, err
}

// SetTriggers replaces all of a thread's triggers. After an error, some of them may be set.
// Triggers outlive the Tracer, and their SIGTRAP then kills the process: clear them first.
func (t Thread) SetTriggers(triggers []Trigger) error {
	if !onARM64 {
		return t.setDebugRegisters(triggers)
	}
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

func (t Thread) setDebugRegisters(triggers []Trigger) error {
	if len(triggers) > addressRegisters {
		return syscall.ENOSPC
	}
	// The kernel checks a new address against the old length, unless that is reset first.
	if err := t.setDebugRegister(controlRegister, 0); err != nil || len(triggers) == 0 {
		return err
	}
	lengthAndAccess := map[int]uint64{0: 0b0000, 1: 0b0001, 2: 0b0101, 4: 0b1101, 8: 0b1001}
	var control uint64
	for i, trigger := range triggers {
		condition, ok := lengthAndAccess[trigger.Size]
		if !ok {
			return syscall.EINVAL
		}
		if err := t.setDebugRegister(i, trigger.Addr); err != nil {
			return err
		}
		control |= 1<<(2*i) | condition<<(16+4*i)
	}
	return t.setDebugRegister(controlRegister, control)
}

func (t Thread) setDebugRegister(n int, value uint64) error {
	return request(requestPokeUser, t, uintptr(offsetOfDebugRegisters+8*n), uintptr(value))
}

// FiredTriggers returns a bit for each trigger, in the order given to SetTriggers, that has
// fired since the last call. It is always 0 on aarch64, where only [Signal.Addr] tells.
func (t Thread) FiredTriggers() (uint64, error) {
	if onARM64 {
		return 0, nil
	}
	status, err := t.word(requestPeekUser, offsetOfDebugRegisters+8*statusRegister)
	if err != nil {
		return 0, err
	}
	const fired = 1<<addressRegisters - 1
	return status & fired, t.setDebugRegister(statusRegister, status&^fired)
}
