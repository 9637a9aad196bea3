package linux

import (
	"debug/elf"
	"errors"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

func (t *target) Accessor(tid int, entry uint64) (backend.Returned, error) {
	return ask(t, func(p *program) (backend.Returned, error) {
		tp, err := p.begin(tid, nil)
		if err == nil {
			err = p.list()
		}
		if err != nil {
			return backend.Returned{}, err
		}
		thread := &accessorThread{program: p, tid: tid, tp: tp}
		r, err := disasm.ReadAccessor(p.process.Arch(), thread, tp, entry)
		if errors.Is(err, disasm.ErrNotAccessor) {
			err = fault.Unsupported.Errorf("tlv runs no code in the target, and %w", err)
		}
		return backend.Returned{Word: r.Word, Valid: r.Valid, Size: r.Size, From: r.From, Float: r.Float, Note: thread.note}, err
	})
}

// accessorThread stands in for the dynamic loader and the C library while an accessor is read.
type accessorThread struct {
	*program
	tid  int
	tp   uint64
	note string
}

// ReadCode stops at the end of a segment, past which a core's files supply nothing.
func (t *accessorThread) ReadCode(addr uint64, buf []byte) error {
	if m := t.moduleAt(addr); m != nil {
		for _, h := range m.image.Headers {
			if offset := addr - m.Bias - h.Vaddr; h.Type == elf.PT_LOAD && offset < h.Filesz {
				buf = buf[:min(uint64(len(buf)), h.Filesz-offset)]
			}
		}
	}
	return t.readOrFill(addr, buf, t.moduleAt)
}

func (t *accessorThread) Callee(target, slot uint64) (disasm.Callee, error) {
	if caller := t.moduleAt(slot); caller != nil {
		if r, isLinked := caller.callSlots()[slot]; isLinked && r.Type != t.process.Arch().Relocations.JumpSlot {
			return disasm.Callee{Gives: disasm.GivesOffset, Answer: func(uint64) (uint64, error) { return t.descriptor(caller, r) }}, nil
		}
	}
	target, err := t.bind(target, slot)
	if err != nil {
		return disasm.Callee{}, err
	}
	if m := t.moduleAt(target); m != nil {
		for name, callee := range map[string]disasm.Callee{
			"__tls_get_addr":      {Gives: disasm.GivesAddress, Answer: t.tlsGetAddr},
			getAddress:            {Gives: disasm.GivesAddress, Answer: t.emutlsGetAddress},
			"pthread_getspecific": {Gives: disasm.GivesValue, Answer: t.getSpecific},
		} {
			if addr, _ := m.function(name); addr == target {
				return callee, nil
			}
		}
	}
	return disasm.Callee{Entry: target}, nil
}

// tlsGetAddr takes the address of a module's id, which an offset follows.
func (t *accessorThread) tlsGetAddr(index uint64) (uint64, error) {
	id, err := loaded.Word(t.process, index)
	if err != nil {
		return 0, err
	}
	offset, err := loaded.Word(t.process, index+8)
	if err != nil {
		return 0, err
	}
	m := t.moduleWithID(id, t.modules)
	if m == nil {
		return 0, fault.NotReady.Errorf("no loaded module has the TLS id %d", id)
	}
	block, err := t.block(t.tid, m, nil)
	return block + offset, err
}

func (t *accessorThread) emutlsGetAddress(control uint64) (uint64, error) {
	m := t.moduleAt(control)
	if m == nil {
		return 0, fault.Unsupported.Errorf("the emulated variable's control object, at %#x, is in no module", control)
	}
	return t.emulated(t.tid, m, control, nil)
}

func (t *accessorThread) getSpecific(number uint64) (uint64, error) {
	key, err := t.specific(t.tid, uint32(number))
	t.note = key.Note
	return key.Value, err
}

// descriptor returns the offset from the thread pointer that a TLS descriptor's function would.
func (t *accessorThread) descriptor(m *module, r elffile.Relocation) (uint64, error) {
	offset := r.Value
	if r.Symbol != "" && (!r.Defined || m.exportsThreadLocal(r.Symbol)) {
		definer, err := t.resolved(loaded.Relocation{Addr: m.Bias + r.Offset, Type: r.Type, Addend: r.Addend}, r.Symbol, t.modules)
		if definer == nil && err == nil {
			definer, _, err = t.definition(m, r.Symbol, elf.STT_TLS)
		}
		if err != nil {
			return 0, err
		}
		symbol, ok := definer.image.Lookup(r.Symbol)
		if !ok {
			return 0, fault.MissingFile.Errorf("the symbol %s of %s cannot be read", r.Symbol, definer.name())
		}
		m, offset = definer, symbol.Value
	}
	block, err := t.block(t.tid, m, nil)
	return block + offset + uint64(r.Addend) - t.tp, err
}

func (m *module) exportsThreadLocal(name string) bool {
	symbol, ok := m.image.Lookup(name)
	return ok && symbol.Type == elf.STT_TLS
}

func (t *target) Bind(target, slot uint64) (uint64, error) {
	return ask(t, func(p *program) (uint64, error) {
		if err := p.list(); err != nil {
			return 0, err
		}
		return p.bind(target, slot)
	})
}

// bind does the loader's work for a function that was never called, whose slot still leads into the PLT.
func (p *program) bind(target, slot uint64) (uint64, error) {
	caller := p.moduleAt(slot)
	if caller == nil || p.moduleAt(target) != caller {
		return target, nil
	}
	r, isLinked := caller.callSlots()[slot]
	if !isLinked || r.Type != p.process.Arch().Relocations.JumpSlot || caller.export(r.Symbol) == target {
		return target, nil
	}
	_, symbol, err := p.definition(caller, r.Symbol, elf.STT_FUNC)
	return symbol.Value, err
}

// definition returns what the loader would bind a module's reference to. The libraries that the program started
// with are searched in order. Which of the others the module can see is not known, so only one may define the name.
func (p *program) definition(m *module, name string, kind elf.SymType) (definer *module, found loaded.Symbol, err error) {
	for _, other := range p.modules {
		symbol, ok := other.image.Lookup(name)
		if !ok || other.Namespace != m.Namespace && other != p.loader {
			continue
		}
		if definer != nil {
			return nil, found, fault.Ambiguous.Errorf("%s has not used %s yet, which both %s and %s define", m.name(), name, definer.name(), other.name())
		}
		if definer, found = other, symbol; other.permanent {
			break
		}
	}
	if definer == nil || found.Type != kind {
		return nil, found, fault.Unsupported.Errorf("tlv runs no code in the target, and it takes the loader to find %s", name)
	}
	return definer, found, nil
}

// callSlots returns the relocations of the PLT's slots and of TLS descriptors, by address.
func (m *module) callSlots() map[uint64]elffile.Relocation {
	file, err := m.open()
	if m.slots != nil || err != nil {
		return m.slots
	}
	relocations := file.Arch().Relocations
	types := []uint32{relocations.JumpSlot}
	for kind, model := range relocations.Dynamic {
		if model == machine.Descriptor {
			types = append(types, kind)
		}
	}
	m.slots = map[uint64]elffile.Relocation{}
	for r := range file.DynamicRelocations(types...) {
		m.slots[m.Bias+r.Offset] = r
	}
	return m.slots
}
