package crash

import (
	"github.com/tlv/tlv/internal/target/backend"
)

// Signal is one signal, with its fault or its sender.
type Signal struct {
	Number int
	// Code is the name of its si_code and Reason the meaning, if it is a fault.
	Code, Reason string
	Address      *uint64
	Sender       *Sender
}

// Sender is the process that sent a signal. Its id is 0 if it is in an outer PID namespace.
type Sender struct {
	PID    int
	UID    uint32
	Itself bool
}

type code struct{ name, reason string }

// codes lists the values of si_code for each fault, from 1.
var codes = map[int][]code{
	backend.SigIll: {
		{"ILL_ILLOPC", "illegal instruction"}, {"ILL_ILLOPN", "illegal instruction or operand"}, {"ILL_ILLADR", "illegal addressing mode"},
		{"ILL_ILLTRP", "illegal trap"}, {"ILL_PRVOPC", "privileged instruction"}, {"ILL_PRVREG", "privileged register"},
	},
	backend.SigTrap: {{"TRAP_BRKPT", "trap instruction"}, {"TRAP_TRACE", "single step"}},
	backend.SigBus: {
		{"BUS_ADRALN", "misaligned address"}, {"BUS_ADRERR", "no page behind the address, as past the end of a mapped file"},
		{"BUS_OBJERR", "hardware error"}, {"BUS_MCEERR_AR", "memory failure"}, {"BUS_MCEERR_AO", "memory failure"},
	},
	backend.SigFPE: {
		{"FPE_INTDIV", "integer division by zero, or overflow"}, {"FPE_INTOVF", "integer overflow"}, {"FPE_FLTDIV", "floating-point division by zero"},
		{"FPE_FLTOVF", "floating-point overflow"}, {"FPE_FLTUND", "floating-point underflow"}, {"FPE_FLTRES", "inexact floating-point result"},
		{"FPE_FLTINV", "invalid floating-point operation"},
	},
	backend.SigSegv: {
		{"SEGV_MAPERR", "address not mapped"}, {"SEGV_ACCERR", "access not permitted"}, {"SEGV_BNDERR", "bounds check failed"},
		{"SEGV_PKUERR", "denied by a protection key"}, 7: {"SEGV_MTEAERR", "memory tag mismatch, some time ago"},
		{"SEGV_MTESERR", "memory tag mismatch"}, {"SEGV_CPERR", "shadow stack mismatch"},
	},
	backend.SigSys: {{"SYS_SECCOMP", "system call forbidden by seccomp"}},
}

func signalOf(info backend.SignalInfo) Signal {
	s := Signal{Number: info.Number()}
	switch known, n := codes[s.Number], info.Code(); {
	case n >= 1 && n <= len(known):
		s.Code, s.Reason = known[n-1].name, known[n-1].reason
	case n == backend.SentByKernel && (s.Number == backend.SigSegv || s.Number == backend.SigBus):
		s.Code, s.Reason = "SI_KERNEL", "protection fault with no address, as for a wild pointer"
	case n == backend.SentByKernel:
		s.Code, s.Reason = "SI_KERNEL", "sent by the kernel"
	}
	if address, ok := info.Address(); ok && s.Code != "SEGV_MTEAERR" {
		s.Address = &address
	}
	if pid, uid, ok := info.Sender(); ok {
		s.Sender = &Sender{PID: pid, UID: uid}
	}
	return s
}
