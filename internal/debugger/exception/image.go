package exception

import (
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
)

// image implements disasm.Image.
type image struct {
	backend.Memory
	program *program.Program
}

// Callee does the dynamic linker's work for a function that was never called, whose slot still leads into the PLT.
func (i image) Callee(slot uint64) (uint64, error) {
	var word [wordSize]byte
	if err := i.ReadMemory(slot, word[:]); err != nil {
		return 0, err
	}
	target := cursor.LittleEndian(word[:])
	m, info := i.program.InfoAt(slot)
	if info == nil || i.program.ModuleAt(target) != m {
		return target, nil
	}
	file, ok := info.File.(*elffile.File)
	if !ok {
		return target, nil
	}
	if plt, _ := file.Section(".plt"); target-m.Bias-plt.Addr >= uint64(len(plt.Data)) {
		return target, nil
	}
	for relocation := range file.DynamicRelocations(file.Arch().Relocations.JumpSlot) {
		if relocation.Offset == slot-m.Bias {
			return i.definition(m, relocation.Symbol)
		}
	}
	return target, nil
}

// definition returns the first function of a name that a module can bind to.
func (i image) definition(user *program.Module, name string) (uint64, error) {
	for _, m := range i.program.Modules() {
		info, err := m.Info()
		if err != nil || m.Namespace != user.Namespace {
			continue
		}
		for _, symbol := range info.File.Symbols().Named(name) {
			if symbol.Kind == object.Function && !symbol.Local && !symbol.Indirect {
				return m.Bias + symbol.Value, nil
			}
		}
	}
	return 0, fault.Unsupported.Errorf("it calls %s, and tlv runs no code in the target", name)
}
