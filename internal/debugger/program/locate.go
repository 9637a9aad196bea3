package program

import (
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/backend"
)

// Owner says what an address belongs to. Fields that do not apply are zero.
type Owner struct {
	Thread   int
	Module   *Module
	Variable *Variable
	Region   string // what the memory is, if not a variable
	Function string // if it is code
	Offset   uint64 // into the variable or region
}

// Locate is the reverse of Address: it finds the thread and variable that own an address.
func (p *Program) Locate(addr uint64, threads []backend.Thread) (Owner, error) {
	finders := []func(uint64, int) (Owner, error){p.inBlocks}
	if p.Target.CLibrary != nil {
		finders = append(finders, p.inControlBlock, p.inEmulated)
	}
	for _, find := range finders {
		for _, thread := range threads {
			if pointer, err := p.Target.ThreadPointer(thread.ID); err != nil || pointer.Owner != 0 {
				continue
			}
			if owner, err := find(addr, thread.ID); err != nil || owner.Thread != 0 {
				return owner, err
			}
		}
	}
	m, symbol, ok := p.SymbolAt(addr)
	if !ok {
		return Owner{}, fault.NoSymbol.Errorf("%#x is in no thread's TLS, and in no variable or function", addr)
	}
	owner := Owner{Module: m, Offset: p.Target.Arch().Offset(addr, m.Bias+symbol.Value)}
	if symbol.Kind == object.Function {
		owner.Function = p.Symbolize(addr - owner.Offset)
		owner.Region = "the code of " + owner.Function
		return owner, nil
	}
	return owner, owner.fill(symbol)
}

func (o *Owner) fill(symbol object.Symbol) error {
	info, err := o.Module.Info()
	if err != nil {
		return err
	}
	v, err := info.Variables.OfSymbol(symbol)
	o.Variable = &Variable{Variable: v, Module: o.Module}
	return err
}

func (p *Program) inBlocks(addr uint64, tid int) (Owner, error) {
	for _, m := range p.modules {
		if m.TLSSize == 0 {
			continue
		}
		block, err := p.Target.Block(tid, m.Module, nil)
		offset := p.Target.Arch().Offset(addr, block)
		if err != nil || offset >= m.TLSSize {
			continue
		}
		owner := Owner{Thread: tid, Module: m, Offset: offset}
		info, err := m.Info()
		if err == nil {
			err = owner.fillFromBlock(info)
		} else if errors.Is(err, fault.MissingFile) {
			owner.Region, err = "the TLS block", nil
		}
		return owner, err
	}
	return Owner{}, nil
}

func (o *Owner) fillFromBlock(info *debuginfo.Module) error {
	covering := slices.DeleteFunc(slices.Clone(info.File.Symbols().ThreadLocals()), func(s object.Symbol) bool {
		return s.Kind != object.ThreadLocal || o.Offset-s.Value >= s.Size
	})
	if len(covering) > 0 {
		// Among aliases such as errno and __libc_errno, the shortest is the best known.
		symbol := slices.MinFunc(covering, func(a, b object.Symbol) int { return len(a.Name) - len(b.Name) })
		o.Offset -= symbol.Value
		return o.fill(symbol)
	}
	variables, err := info.Variables.ThreadLocals()
	for _, v := range variables {
		if v.Storage == debuginfo.ThreadLocal && o.Offset-v.Offset < v.Size {
			o.Variable, o.Offset = &Variable{Variable: v, Module: o.Module}, o.Offset-v.Offset
			return nil
		}
	}
	o.Region = "the TLS block"
	return err
}

func (p *Program) inControlBlock(addr uint64, tid int) (Owner, error) {
	arch := p.Target.Arch()
	if errno, err := p.Target.CLibrary.Errno(tid, nil); err == nil && arch.Offset(addr, errno) < 4 {
		return Owner{Thread: tid, Variable: p.errno(), Offset: arch.Offset(addr, errno)}, nil
	}
	regions, _ := p.Target.CLibrary.ControlBlock(tid) // a thread that has none owns nothing
	for _, region := range regions {
		if offset := arch.Offset(addr, region.Start); offset < region.End-region.Start {
			return Owner{Thread: tid, Region: region.Name, Offset: offset}, nil
		}
	}
	return Owner{}, nil
}

func (p *Program) inEmulated(addr uint64, tid int) (owner Owner, err error) {
	err = EachInfo(p.modules, func(m *Module, info *debuginfo.Module) error {
		for _, symbol := range info.File.Symbols().ThreadLocals() {
			if symbol.Kind != object.Emulated || owner.Thread != 0 {
				continue
			}
			start, err := p.Target.CLibrary.Emulated(tid, m.Module, m.Bias+symbol.Value, nil)
			if offset := p.Target.Arch().Offset(addr, start); err == nil && offset < symbol.Size {
				owner = Owner{Thread: tid, Module: m, Offset: offset}
				return owner.fill(symbol)
			}
		}
		return nil
	})
	return owner, err
}

// IsMappedInCore reports whether a core's process had memory at an address, which the core may have left out.
func (p *Program) IsMappedInCore(addr uint64) bool {
	if p.Target.Pauser != nil || p.Target.Space == nil {
		return false
	}
	mappings, _ := p.Target.Space.Mappings() // without them, nothing is known to be mapped
	addr = p.Target.Arch().Untagged(addr)
	return slices.ContainsFunc(mappings, func(m backend.Mapping) bool { return m.Start <= addr && addr < m.End })
}
