package crash

import (
	"slices"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	wordSize = 8
	// maxSignalFrame allows for the largest vector registers.
	maxSignalFrame = 32 << 10
)

// findOriginal recognizes a signal that the handler of another raised.
func (r *Report) findOriginal(s *session.Session) {
	frames := r.Trace.Physical
	if r.Signal.Sender == nil || !r.Signal.Sender.Itself || len(frames) == 0 {
		return
	}
	// With handlers within handlers, the outermost has the signal that began it all.
	for i := len(frames) - 2; i >= 0; i-- {
		if sp, ok := frames[i].Word(s.Target.Arch().SP); ok && frames[i].Signal {
			r.InHandler, r.Skipped, r.Original = true, i+1, r.savedSignal(s, sp, frames[i+1].PC)
			return
		}
	}
	if sp, ok := leftoverFrame(s, frames[0]); ok {
		r.InHandler, r.Original = true, r.savedSignal(s, sp, frames[0].PC)
	}
}

// leftoverFrame finds the signal frame of a handler that has just returned. A signal is blocked in its own handler, so one
// that is raised again there arrives only then. The frame lies below the stack pointer, and has all the thread's registers.
func leftoverFrame(s *session.Session, innermost unwind.Frame) (uint64, bool) {
	const alignment = 16
	arch := s.Target.Arch()
	var saved []byte
	for _, number := range arch.SignalFrame.Order[:slices.Index(arch.SignalFrame.Order, arch.PC)+1] {
		register, _ := innermost.Register(number)
		saved = append(saved, register...)
	}
	top, _ := innermost.Word(arch.SP)
	top &^= alignment - 1
	found := make([]byte, len(saved))
	for sp := top - alignment; top-sp < maxSignalFrame; sp -= alignment {
		if s.Target.ReadMemory(sp+arch.SignalFrame.RegistersAt, found) == nil && slices.Equal(found, saved) {
			return sp, true
		}
	}
	return 0, false
}

// savedSignal reads the signal in a signal frame. The kernel writes a siginfo_t there only for a handler
// that asks for one, and otherwise leaves stale bytes, so something else must confirm it.
func (r *Report) savedSignal(s *session.Session, sp, pc uint64) Signal {
	layout := s.Target.Arch().SignalFrame
	read := func(offset uint64, size int) []byte {
		data := make([]byte, size)
		if s.Target.ReadMemory(sp+offset, data) != nil {
			clear(data)
		}
		return data
	}
	address := cursor.LittleEndian(read(layout.FaultAt, wordSize))
	faulted := cursor.LittleEndian(read(layout.FaultMarkAt, 4)) == uint64(layout.FaultMark)
	isAccess := func(signal int) bool { return signal == backend.SigSegv || signal == backend.SigBus }

	data := read(layout.InfoAt, backend.SignalInfoSize)
	const used = 48 // the kernel clears the rest
	if !slices.ContainsFunc(data[used:], func(b byte) bool { return b != 0 }) {
		saved := signalOf(backend.SignalInfo(data))
		switch {
		case saved.Address != nil && isAccess(saved.Number) && faulted && s.Target.Arch().SameAddress(*saved.Address, address),
			saved.Address != nil && !isAccess(saved.Number) && *saved.Address == pc,
			saved.Address == nil && saved.Code != "" && saved.Number == r.Signal.Number:
			return saved
		case saved.Sender != nil && saved.Sender.PID > 0 && saved.Number == r.Signal.Number:
			saved.Sender.Itself = isOwnID(s, saved.Sender.PID)
			return saved
		}
	}
	if faulted && isAccess(r.Signal.Number) {
		return Signal{Number: r.Signal.Number, Address: &address}
	}
	return Signal{}
}
