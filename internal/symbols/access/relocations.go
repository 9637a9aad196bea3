package access

import (
	"encoding/binary"
	"strings"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	controlPrefix = "__emutls_v."
	wordSize      = 8
)

func targetOf(r elffile.Relocation, model machine.Model) target {
	if r.Symbol != "" && !r.Defined {
		return target{Model: model, Import: strings.TrimPrefix(r.Symbol, controlPrefix), Offset: uint64(r.Addend)}
	}
	return target{Model: model, Offset: r.Value + uint64(r.Addend)}
}

func (s *Scanner) findReferences() {
	for _, symbol := range s.module.Symbols {
		if symbol.Kind == object.Emulated {
			s.layout.References[symbol.Value] = disasm.Reference{Target: target{Model: Emulated, Offset: symbol.Value}, Control: true}
		}
	}
	for _, r := range s.module.Relocations {
		if to, ok := s.slotTarget(r); ok {
			s.layout.References[r.Offset] = disasm.Reference{Target: to}
		}
	}
	for addr := range s.layout.References {
		s.layout.Pages[addr&^(disasm.PageSize-1)] = true
	}
}

func (s *Scanner) slotTarget(r elffile.Relocation) (target, bool) {
	model, isTLS := s.module.Arch.Relocations.Dynamic[r.Type]
	switch {
	case model == machine.GeneralDynamic && r.Symbol == "":
		// The slot names this module, and the linker wrote the offset into the next one.
		var word [wordSize]byte
		err := s.module.ReadImage(r.Offset+wordSize, word[:])
		return target{Model: model, Offset: binary.LittleEndian.Uint64(word[:])}, err == nil
	case r.Type == s.module.Arch.Relocations.GlobalData:
		return targetOf(r, Emulated), strings.HasPrefix(r.Symbol, controlPrefix)
	case r.Type == s.module.Arch.Relocations.Relative:
		return targetOf(r, Emulated), s.layout.References[uint64(r.Addend)].Control
	}
	return targetOf(r, model), isTLS
}

// readRelocations lists the accesses of an unlinked object, where each names its variable.
func (t *tracer) readRelocations() {
	controls := map[uint64]bool{}
	for _, symbol := range t.module.Symbols {
		if symbol.Kind == object.Emulated {
			controls[symbol.Value] = true
		}
	}
	for _, r := range t.module.Relocations {
		if t.Code.From(r.Offset) == nil {
			continue
		}
		t.PC = r.Offset
		if model, ok := t.module.Arch.Relocations.Static[r.Type]; ok {
			t.readTLSRelocation(r, model)
			continue
		}
		named := strings.HasPrefix(r.Symbol, controlPrefix)
		r.Addend += t.module.Arch.Relocations.PCBias[r.Type]
		if to := targetOf(r, Emulated); named || r.Defined && r.Symbol == "" && controls[to.Offset] {
			t.report(to, true)
		}
	}
}

func (t *tracer) readTLSRelocation(r elffile.Relocation, model machine.Model) {
	if t.module.Arch.Relocations.PCBias[r.Type] != 0 {
		r.Addend = 0 // it only allows for the length of the operand
	}
	// An offset from the module's base has the same relocation in both dialects.
	if model == machine.LocalDynamic && t.usesDescriptors {
		model = machine.Descriptor
	}
	switch {
	case strings.HasPrefix(r.Symbol, ".LANCHOR") && t.module.Arch.TLS.SectionAnchors:
		// The thread pointer may have been read earlier, so the anchor counts as an address from the start.
		register, from := t.isa.Anchor(&t.CPU, model)
		var initial disasm.RegisterFile
		initial[register] = value{Kind: disasm.Address, Target: targetOf(r, model), Origin: t.PC}
		t.follow(from, initial)
	case r.Symbol != "_TLS_MODULE_BASE_": // after that, the displacements name the variables
		t.report(targetOf(r, model), true)
	}
}
