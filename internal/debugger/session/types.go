package session

import (
	"errors"
	"path"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/exception"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Type implements expr.Scope. The frame's own type of that name comes before the rest of the program's.
func (s *Scope) Type(name string) (*ctype.Type, error) {
	t, err := s.Session.Type(name)
	if name == exception.PointerName && errors.Is(err, fault.NoSymbol) {
		return exception.PointerType(), nil // libstdc++ has it under another name, and only if the program uses it
	}
	if err != nil && !errors.Is(err, fault.Ambiguous) {
		return nil, err
	}
	nearby, frameErr := s.typeInFrame(name, err != nil)
	if nearby != nil || onlyInterruption(frameErr) != nil {
		return nearby, frameErr
	}
	return t, err
}

// typeForPrinters looks at the frame only to settle an ambiguity, since printers ask for types by their full names.
func (s *Scope) typeForPrinters(name string) (*ctype.Type, error) {
	t, err := s.Session.Type(name)
	if errors.Is(err, fault.Ambiguous) {
		return s.Type(name)
	}
	return t, err
}

// typeInFrame returns nil if the frame does not decide.
func (s *Scope) typeInFrame(name string, ambiguous bool) (*ctype.Type, error) {
	queries, err := cxxname.Parse(name)
	if err != nil || len(queries[0].Places) > 0 {
		return nil, err
	}
	frame, err := s.optionalFrame()
	if frame == nil || len(frame.Call.Scopes) == 0 {
		return nil, err
	}
	// A thread that waits in the C library must not hide the program's types.
	if frame.Module.IsRuntime() {
		return nil, nil
	}
	info, err := frame.Module.Info()
	if err != nil {
		return nil, err
	}
	t, err := info.Types.Nearby(frame.Call, queries[0])
	if t != nil || err != nil || !ambiguous || frame.Call.File == "" {
		return t, err
	}
	// A type unit belongs to no source file, but says where the type was declared, without the folder.
	return s.Session.Type("'" + path.Base(frame.Call.File) + "'::" + name)
}
