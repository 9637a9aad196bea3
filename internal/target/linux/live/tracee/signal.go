package tracee

import (
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// Linux's numbers for signals, and for the causes of SIGTRAP.
const (
	sigIll, sigTrap, sigBus, sigFPE, sigSegv, sigSys = 4, 5, 7, 8, 11, 31
	sigChld, sigStop, sigUrg, sigWinch               = 17, 19, 23, 28

	causeBreak    = 1    // arm64's brk
	causeStep     = 2    // a single step
	causeHardware = 4    // a debug register
	causeHandler  = 5    // a single step has entered a signal handler
	causeKernel   = 0x80 // x86-64's int3
)

func signalBit(signal int) uint64 { return 1 << (signal - 1) }

// faultSignals are those that an instruction can raise.
const faultSignals uint64 = 1<<(sigIll-1) | 1<<(sigTrap-1) | 1<<(sigBus-1) | 1<<(sigFPE-1) | 1<<(sigSegv-1) | 1<<(sigSys-1)

// harmlessSignals do not kill by default: SIGCHLD, the five of job control, SIGURG and SIGWINCH.
const harmlessSignals uint64 = 1<<sigUrg - 1<<(sigChld-1) | 1<<(sigWinch-1)

func raisedByProcessor(s ptrace.Signal) bool {
	return s.Number == sigTrap && slices.Contains([]int{causeBreak, causeStep, causeHardware, causeKernel}, s.Code)
}

func (d *dispatcher) onSignal(t *thread, event ptrace.Event) error {
	if !d.controlled {
		return t.proceed(event.Signal)
	}
	signal, err := t.Signal()
	if err != nil {
		return err
	}
	if signal.Number == sigTrap {
		if ours, err := d.breakpoints.onTrap(t, signal); err != nil {
			return err
		} else if ours {
			d.stops.markStopped(t)
			if signal.Code == causeHandler {
				return event.Consume() // no signal was forced
			}
			return errors.Join(event.Consume(), d.process.reblockTrap(t))
		}
	}
	// The kernel has already reset the handler of a fault that was blocked or ignored.
	status, _ := procfs.ReadStatus(int(t.Thread))
	caught := status.Caught&signalBit(signal.Number) != 0
	switch {
	case !t.sharer && d.process.kills(signal, status):
		if info, err := t.SignalInfo(); err == nil {
			t.fatal = backend.SignalInfo(info)
		}
		d.stops.report(t, backend.Stop{Reason: backend.Signalled, Signal: signal.Number})
	case !caught:
		return t.proceed(signal.Number)
	case t.mode == freeRun && !t.finishing:
		t.passing = 0 // whatever the handler returns to is reached anew
		return t.proceed(signal.Number)
	}
	t.signal, t.passing = signal.Number, 0
	d.stops.markStopped(t)
	return nil
}

func (p *process) kills(signal ptrace.Signal, status procfs.Status) bool {
	if (status.Caught|status.Ignored|harmlessSignals)&signalBit(signal.Number) != 0 {
		return false
	}
	// The first process of a PID namespace dies only of its own faults.
	process, _ := procfs.ReadStatus(p.pid)
	return process.InnerID != 1 || signal.Code > 0 && faultSignals&signalBit(signal.Number) != 0
}

// onTrap reports whether tlv caused a SIGTRAP, and if so, notes what it means.
func (b *breakpoints) onTrap(t *thread, signal ptrace.Signal) (ours bool, err error) {
	regs, err := t.general()
	if err != nil {
		return false, err
	}
	switch code := signal.Code; {
	case code == causeKernel || code == causeBreak:
		addr := regs.PC()
		if Host.Debug.TrapAdvancesPC {
			addr -= uint64(len(Host.Debug.Trap))
		}
		if b.traps.original[addr] == nil {
			return false, nil
		}
		return true, b.onBreakpoint(t, regs, addr)
	case code == causeHardware && len(t.triggers) > 0,
		(code == causeStep || code == causeHandler) && t.mode == oneInstruction:
		return true, b.onTriggers(t, regs, signal)
	}
	return false, nil
}
