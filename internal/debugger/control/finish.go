package control

import (
	"debug/dwarf"
	"encoding/binary"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/value"
)

// finish runs until a frame, counting only those that are not inlined, has returned.
func (s *lineStep) finish(number int, wantResult bool) (*Stop, error) {
	t := s.resultType(number)
	if stop, err := s.leave(number + 1); stop != nil || err != nil {
		return stop, err
	}
	stop, err := s.afterReturn()
	if err == nil && wantResult && t != nil {
		stop.Returned = s.result(t)
	}
	return stop, err
}

// afterReturn returns the stop for a thread that has just returned. The stop is in the caller, even if an inlined
// call begins at the return address.
func (m stepper) afterReturn() (*Stop, error) {
	registers, err := m.registers()
	if err != nil {
		return nil, err
	}
	at := m.positionOf(registers.PC())
	if depth := at.commonDepth(m.positionOf(registers.PC() - 1)); depth > 0 {
		stop := m.stopIn(at, depth)
		if stop.line == 0 { // code that the compiler gave no line goes with the call before it
			stop.file, stop.line = m.positionOf(registers.PC() - 1).lineIn(depth)
		}
		return stop, nil
	}
	return m.stepped(), nil
}

// resultType returns nil unless the function is sure to return its result as the ABI says.
func (s *lineStep) resultType(number int) *ctype.Type {
	const notCallable = 3 // DW_CC_nocall
	frame, err := s.physical(number)
	if err != nil || !s.origin.hasLines() {
		return nil
	}
	// Compilers drop results that nobody uses. gcc renames such a function, and clang marks it.
	if _, symbol, ok := s.session.SymbolAt(frame.LookupPC); ok && strings.Contains(symbol.Name, ".") {
		return nil
	}
	function, err := s.origin.calls[0].Scopes[0].Merged()
	if err != nil {
		return nil
	}
	if convention, _ := function.Uint(dwarf.AttrCalling); convention == notCallable {
		return nil
	}
	_, info := s.session.InfoAt(frame.LookupPC)
	t, _ := info.Types.Of(function)
	return t
}

// result reads a number or a pointer from the register that it is returned in.
func (m stepper) result(t *ctype.Type) *session.Reading {
	size, err := t.Sizeof()
	if err != nil || size > 8 {
		return nil
	}
	registers, err := m.registers()
	if err != nil {
		return nil
	}
	var data []byte
	switch underlying := t.Underlying().Kind; {
	case underlying == ctype.Float:
		data, _ = registers.Vector(registers.Arch.FirstVector)
	case underlying == ctype.Pointer || underlying == ctype.Reference || value.IsInteger(t):
		data = binary.LittleEndian.AppendUint64(nil, *registers.Numbered(registers.Arch.Result))
	}
	if data == nil {
		return nil
	}
	thread, _ := m.session.FindThread(m.tid)
	scope := m.session.In(thread)
	return new(scope.Snapshot("result", value.FromBytes(scope.Env(), t, data[:size]), nil, m.session.Limits))
}
