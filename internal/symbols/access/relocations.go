package access

import (
	"encoding/binary"
	"strings"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	controlPrefix = "__emutls_v."
	pageSize      = 4096
	wordSize      = 8
)

// target is a place in thread-local storage, and the way that code gets there.
type target struct {
	model    Model
	imported string
	offset   uint64
}

// landmark is an address that code uses on its way to a thread-local.
type landmark struct {
	target
	control bool // an emulated variable's control object; all others are GOT slots
}

func targetOf(r elffile.Relocation, model Model) target {
	if r.Symbol != "" && !r.Defined {
		return target{model, strings.TrimPrefix(r.Symbol, controlPrefix), uint64(r.Addend)}
	}
	return target{model: model, offset: r.Value + uint64(r.Addend)}
}

func (s *Scanner) findLandmarks() {
	for _, symbol := range s.module.Symbols {
		if symbol.Kind == object.Emulated {
			s.landmarks[symbol.Value] = landmark{target{model: Emulated, offset: symbol.Value}, true}
		}
	}
	for _, r := range s.module.Relocations {
		if to, ok := s.slotTarget(r); ok {
			s.landmarks[r.Offset] = landmark{target: to}
		}
	}
	for addr := range s.landmarks {
		s.pages[addr&^(pageSize-1)] = true
	}
}

func (s *Scanner) slotTarget(r elffile.Relocation) (target, bool) {
	model, isTLS := s.isa.dynamic[r.Type]
	switch {
	case model == GeneralDynamic && r.Symbol == "":
		// The slot names this module, and the linker wrote the offset into the next one.
		var word [wordSize]byte
		err := s.module.ReadImage(r.Offset+wordSize, word[:])
		return target{model: model, offset: binary.LittleEndian.Uint64(word[:])}, err == nil
	case r.Type == s.isa.globalData:
		return targetOf(r, Emulated), strings.HasPrefix(r.Symbol, controlPrefix)
	case r.Type == s.isa.relative:
		return targetOf(r, Emulated), s.landmarks[uint64(r.Addend)].control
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
		if t.code.from(r.Offset) == nil {
			continue
		}
		t.pc = r.Offset
		if model, ok := t.isa.static[r.Type]; ok {
			t.readTLSRelocation(r, model)
			continue
		}
		named := strings.HasPrefix(r.Symbol, controlPrefix)
		if t.module.Arch == machine.AMD64 && isRelativeToNextInstruction(r.Type) {
			r.Addend += 4
		}
		if to := targetOf(r, Emulated); named || r.Defined && r.Symbol == "" && controls[to.offset] {
			t.report(to, true)
		}
	}
}

func (t *tracer) readTLSRelocation(r elffile.Relocation, model Model) {
	switch {
	case strings.HasPrefix(r.Symbol, ".LANCHOR") && t.module.Arch == machine.ARM64:
		followAnchor(t, targetOf(r, model))
	case r.Symbol == "_TLS_MODULE_BASE_": // the displacements that follow name the variables
	case t.module.Arch == machine.AMD64:
		t.report(amd64StaticTarget(t, r, model), true)
	default:
		t.report(targetOf(r, model), true)
	}
}
