package crash

import (
	"slices"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/debugger/heap"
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
func (r *Report) findOriginal(s *session.Session, searchLimit uint64) {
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
	// A signal is blocked in its own handler, so one that is raised again there arrives only after the handler's return.
	// Its frame is then left over, and is known by holding all the thread's registers.
	holdsRegisters := matcher(s, frames[0])
	sp, _ := frames[0].Word(s.Target.Arch().SP)
	candidates := justBelow(sp)
	if !slices.ContainsFunc(candidates, holdsRegisters) && isFault(r.Signal.Number) {
		candidates = anywhere(s, sp, searchLimit)
	}
	if i := slices.IndexFunc(candidates, holdsRegisters); i >= 0 {
		r.InHandler, r.Original = true, r.savedSignal(s, candidates[i], frames[0].PC)
	}
}

func isFault(signal int) bool {
	return slices.Contains([]int{backend.SigIll, backend.SigBus, backend.SigFPE, backend.SigSegv}, signal)
}

// matcher returns a test of whether the signal frame at an address interrupted a frame.
func matcher(s *session.Session, interrupted unwind.Frame) func(addr uint64) bool {
	arch := s.Target.Arch()
	var want []byte
	for _, number := range arch.SignalFrame.Order[:slices.Index(arch.SignalFrame.Order, arch.PC)+1] {
		register, _ := interrupted.Register(number)
		want = append(want, register...)
	}
	found := make([]byte, len(want))
	return func(addr uint64) bool {
		return s.Target.ReadMemory(addr+arch.SignalFrame.RegistersAt, found) == nil && slices.Equal(found, want)
	}
}

// justBelow lists where a signal frame can be on the thread's own stack.
func justBelow(sp uint64) (places []uint64) {
	const alignment = 16
	for distance := uint64(alignment); distance < maxSignalFrame; distance += alignment {
		places = append(places, sp&^(alignment-1)-distance)
	}
	return places
}

// anywhere lists where a signal frame can be on an alternate stack, whose place only the kernel knew. It
// searches for the saved stack pointer, unless there is too much memory. A failure only costs the original signal.
func anywhere(s *session.Session, sp, limit uint64) (places []uint64) {
	const maxMatches = 4096
	h, err := s.Heap()
	if err != nil {
		return nil
	}
	if size, err := h.Size(nil); err != nil || size > limit {
		return nil
	}
	arch := s.Target.Arch()
	offset := arch.SignalFrame.RegistersAt + wordSize*uint64(slices.Index(arch.SignalFrame.Order, arch.SP))
	matches, _, _ := h.Find(heap.Search{Low: sp, High: sp, Width: wordSize, Limit: maxMatches})
	for _, match := range matches {
		if match.Register == "" {
			places = append(places, match.Address-offset)
		}
	}
	return places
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
