package backend

import (
	"encoding/binary"
	"slices"
)

// SignalInfoSize is the size of a siginfo_t.
const SignalInfoSize = 128

// Linux's numbers for the signals of a crash, which a host of another kind does not share.
const (
	SigIll   = 4
	SigTrap  = 5
	SigAbort = 6
	SigBus   = 7
	SigFPE   = 8
	SigSegv  = 11
	SigSys   = 31
)

// SentByKernel is the code of a signal for which the kernel gives no details, such as a general protection fault.
const SentByKernel = 0x80

// SignalInfo is the bytes of a siginfo_t, which is alike on all 64-bit architectures. It is empty if none was recorded.
type SignalInfo string

func (s SignalInfo) int32(offset int) int {
	if len(s) < SignalInfoSize {
		return 0
	}
	return int(int32(binary.LittleEndian.Uint32([]byte(s[offset:][:4]))))
}

// Number returns the signal, or 0.
func (s SignalInfo) Number() int { return s.int32(0) }

// Code returns si_code.
func (s SignalInfo) Code() int { return s.int32(8) }

// Address returns the address of a fault: that of the data, or for some signals the instruction.
func (s SignalInfo) Address() (uint64, bool) {
	if s.Code() <= 0 || s.Code() >= SentByKernel || !slices.Contains([]int{SigIll, SigBus, SigFPE, SigSegv}, s.Number()) {
		return 0, false
	}
	return binary.LittleEndian.Uint64([]byte(s[16:24])), true
}

// Sender returns the process and user that sent the signal with kill, sigqueue or tgkill.
func (s SignalInfo) Sender() (pid int, uid uint32, ok bool) {
	const byKill, bySigqueue, byTgkill = 0, -1, -6
	return s.int32(16), uint32(s.int32(20)), s.Number() != 0 && slices.Contains([]int{byKill, bySigqueue, byTgkill}, s.Code())
}
