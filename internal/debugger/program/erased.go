package program

import "github.com/tlv/tlv/internal/base/ctype"

// ClassOfFunction returns the class that declares the function at an address, or nil if that is not certain.
func (p *Program) ClassOfFunction(addr uint64) (*ctype.Type, error) {
	m, info := p.InfoAt(addr)
	if info == nil {
		return nil, p.Monitor.Context().Err()
	}
	return info.Classes.OfFunction(addr - m.Bias)
}

// Implementer returns the Rust type that a trait's vtable was made for, or nil if that is not certain.
func (p *Program) Implementer(vtable uint64) (*ctype.Type, error) {
	m, info := p.InfoAt(vtable)
	if info == nil {
		return nil, p.Monitor.Context().Err()
	}
	return info.Classes.Implementer(vtable - m.Bias)
}
