package ptrace

import "syscall"

type amd64 struct{}

func init() { host = amd64{} }

const (
	requestPokeUser = 6

	offsetOfFSBase         = 21 * 8 // in struct user
	offsetOfDebugRegisters = 848
	addressRegisters       = 4
	statusRegister         = 6
	controlRegister        = 7
)

func (amd64) pointer(t Thread) (uint64, error) { return t.word(requestPeekUser, offsetOfFSBase) }

func (amd64) triggerLimits(Thread) (instructions, writes, total int, err error) {
	return addressRegisters, addressRegisters, addressRegisters, nil
}

func (amd64) setTriggers(t Thread, triggers []Trigger) error {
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

func (amd64) firedTriggers(t Thread) (uint64, error) {
	status, err := t.word(requestPeekUser, offsetOfDebugRegisters+8*statusRegister)
	if err != nil {
		return 0, err
	}
	const fired = 1<<addressRegisters - 1
	return status & fired, t.setDebugRegister(statusRegister, status&^fired)
}
