package ptrace

import (
	"encoding/binary"
	"unsafe"
)

// Thread is a kernel thread id. Unless a method says otherwise, the thread must be stopped.
type Thread int

const (
	requestPeek        = 2
	requestPeekUser    = 3
	requestPoke        = 5
	requestContinue    = 7
	requestStep        = 9
	requestDetach      = 17
	requestSystemCall  = 24
	requestSetOptions  = 0x4200
	requestMessage     = 0x4201
	requestSignalInfo  = 0x4202
	requestGetSet      = 0x4204
	requestSetSet      = 0x4205
	requestSeize       = 0x4206
	requestInterrupt   = 0x4207
	requestListen      = 0x4208
	requestPeekSignals = 0x4209
	requestGetMask     = 0x420a
	requestSetMask     = 0x420b

	optionExec = 0x10
	optionAll  = 0x5f // marked system calls, fork, vfork, clone, exec and exit
)

// Seize starts to trace a running thread without stopping it.
func (t Thread) Seize() error { return request(requestSeize, t, 0, optionExec) }

// Follow makes the thread, and those that it creates, report every [Kind] of event.
func (t Thread) Follow() error { return request(requestSetOptions, t, 0, optionAll) }

// Interrupt asks a thread to stop. Any stop that comes first cancels the request.
func (t Thread) Interrupt() error { return request(requestInterrupt, t, 0, 0) }

// Continue resumes the thread. At a [Signalled] event, it receives signal unless that is 0.
func (t Thread) Continue(signal int) error { return request(requestContinue, t, 0, uintptr(signal)) }

// Step is like Continue, for one instruction.
func (t Thread) Step(signal int) error { return request(requestStep, t, 0, uintptr(signal)) }

// ContinueToCall is like Continue, until the thread enters or leaves a system call.
func (t Thread) ContinueToCall(signal int) error {
	return request(requestSystemCall, t, 0, uintptr(signal))
}

// Listen leaves a thread in its job-control stop, and makes it report when that ends.
func (t Thread) Listen() error { return request(requestListen, t, 0, 0) }

// Detach is like Continue, and ends the tracing.
func (t Thread) Detach(signal int) error { return request(requestDetach, t, 0, uintptr(signal)) }

// Registers reads the register set of an ELF note type into buf, and returns the part filled.
func (t Thread) Registers(note int, buf []byte) ([]byte, error) {
	n, err := t.transfer(requestGetSet, note, buf)
	return buf[:n], err
}

// SetRegisters writes the register set of an ELF note type.
func (t Thread) SetRegisters(note int, data []byte) error {
	_, err := t.transfer(requestSetSet, note, data)
	return err
}

func (t Thread) transfer(op, note int, buf []byte) (int, error) {
	vector := struct {
		base   *byte
		length int
	}{unsafe.SliceData(buf), len(buf)}
	if err := requestInto(op, t, uintptr(note), unsafe.Pointer(&vector)); err != nil {
		return 0, err
	}
	return vector.length, nil
}

// Pointer returns the thread pointer: TPIDR_EL0 or fs_base.
func (t Thread) Pointer() (uint64, error) { return host.pointer(t) }

func (t Thread) word(op int, addr uintptr) (uint64, error) {
	var word uint64
	err := requestInto(op, t, addr, unsafe.Pointer(&word))
	return word, err
}

// Message returns the detail of the current event: the new thread's id after [Cloned] and
// [Vforked], and the wait status at [Exiting].
func (t Thread) Message() (uint64, error) { return t.word(requestMessage, 0) }

// SignalMask returns the blocked signals, with signal n in bit n-1.
func (t Thread) SignalMask() (uint64, error) { return t.word(requestGetMask, 8) }

// SetSignalMask replaces the blocked signals.
func (t Thread) SetSignalMask(mask uint64) error {
	return requestInto(requestSetMask, t, 8, unsafe.Pointer(&mask))
}

// Signal is the start of a siginfo_t.
type Signal struct {
	Number, Code int
	Addr         uint64 // for faults and traps
}

// signalInfo is a siginfo_t, in which the first fields of SIGCHLD overlay a fault's address.
type signalInfo struct {
	number, _, code, _ int32
	addrOrPID          uint64
	status             int32
	_                  [100]byte
}

func (i *signalInfo) signal() Signal { return Signal{int(i.number), int(i.code), i.addrOrPID} }

// Signal describes the signal of a [Signalled] event.
func (t Thread) Signal() (Signal, error) {
	var info signalInfo
	err := requestInto(requestSignalInfo, t, 0, unsafe.Pointer(&info))
	return info.signal(), err
}

// SignalInfo returns the whole siginfo_t of a [Signalled] event.
func (t Thread) SignalInfo() ([]byte, error) {
	var info [unsafe.Sizeof(signalInfo{})]byte
	err := requestInto(requestSignalInfo, t, 0, unsafe.Pointer(&info))
	return info[:], err
}

// PendingSignals lists the signals that are queued for this thread in particular.
func (t Thread) PendingSignals() ([]Signal, error) {
	var signals []Signal
	var batch [8]signalInfo
	for {
		n, err := peekSignals(t, len(signals), batch[:])
		for i := range n {
			signals = append(signals, batch[i].signal())
		}
		if err != nil || n == 0 {
			return signals, err
		}
	}
}

// ReadMemory reads the memory of a thread's process, stopped or not, and returns how many
// bytes it got before the first unreadable page. It needs no Tracer.
func ReadMemory(t Thread, addr uint64, buf []byte) (int, error) {
	if len(buf) == 0 {
		return 0, nil
	}
	return readMemory(t, addr, buf)
}

// WriteMemory changes the memory of the thread's process, even its code. It works where
// /proc/PID/mem refuses, at the cost of two system calls for each word.
func (t Thread) WriteMemory(addr uint64, data []byte) error {
	for len(data) > 0 {
		aligned := uintptr(addr &^ 7)
		old, err := t.word(requestPeek, aligned)
		if err != nil {
			return err
		}
		word := binary.NativeEndian.AppendUint64(nil, old)
		n := copy(word[addr%8:], data)
		if err := request(requestPoke, t, aligned, uintptr(binary.NativeEndian.Uint64(word))); err != nil {
			return err
		}
		addr, data = addr+uint64(n), data[n:]
	}
	return nil
}

// RobustList returns the address that the thread has registered for its robust futexes, or 0.
// It needs no Tracer, and the thread may be running.
func (t Thread) RobustList() (uint64, error) { return robustList(t) }
