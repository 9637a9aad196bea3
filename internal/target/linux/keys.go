package linux

import (
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

const glibcKeyTable = "__pthread_keys"

// keyTables are the places where the C library's code may keep its table of keys.
type keyTables struct {
	glibc []uint64
	musl  []disasm.DestructorTable
}

func (t *target) Specific(tid int, key uint32) (backend.Key, error) {
	return ask(t, func(p *program) (backend.Key, error) { return p.specific(tid, key) })
}

func (t *target) Keys(tid int) ([]backend.Key, error) {
	return ask(t, func(p *program) ([]backend.Key, error) { return p.keys(tid) })
}

func (t *target) Self(tid int) (uint64, error) {
	return ask(t, func(p *program) (uint64, error) {
		tp, err := p.begin(tid, nil)
		if err != nil {
			return 0, err
		}
		thread, err := p.runtime.Thread(tp)
		return thread.Start, coded(err)
	})
}

func (t *target) KeysUsedBy(function string) ([]uint32, error) {
	return ask(t, func(p *program) ([]uint32, error) { return p.keysUsedBy(function) })
}

func (p *program) specific(tid int, number uint32) (backend.Key, error) {
	key := backend.Key{Number: number}
	tp, err := p.begin(tid, nil)
	if err != nil {
		return key, err
	}
	key.Value, err = p.runtime.Specific(tp, number)
	if key.Value == 0 || p.isMusl(tp) || p.symbols[glibcKeyTable] != 0 {
		return key, coded(err)
	}
	if !p.findGlibcKeyTable() {
		key.Note = backend.MayBeDeleted
	}
	key.Value, err = p.runtime.Specific(tp, number)
	return key, coded(err)
}

func (p *program) isMusl(tp uint64) bool {
	thread, _ := p.runtime.Thread(tp) // it has been read before
	return thread.Library == "musl"
}

func (p *program) keys(tid int) ([]backend.Key, error) {
	tp, err := p.begin(tid, nil)
	if err != nil {
		return nil, err
	}
	values, err := p.runtime.Specifics(tp)
	if err != nil || len(values) == 0 {
		return nil, coded(err)
	}
	var destructors map[uint32]uint64
	var note string
	switch {
	case p.isMusl(tp):
		if destructors = p.muslDestructors(values); destructors == nil {
			note = backend.UnknownDestructor
		}
	case p.findGlibcKeyTable():
		values, err = p.runtime.Specifics(tp) // without those of deleted keys, if the table is new
		if err == nil {
			destructors, err = p.runtime.KeyDestructors()
		}
	default:
		note = backend.MayBeDeleted
	}
	var keys []backend.Key
	for _, number := range slices.Sorted(maps.Keys(values)) {
		keys = append(keys, backend.Key{Number: number, Value: values[number], Destructor: destructors[number], Note: note})
	}
	return keys, coded(err)
}

// findGlibcKeyTable makes sure that package tls has the table's symbol, even if the file has not.
func (p *program) findGlibcKeyTable() bool {
	if _, ok := p.Symbol(glibcKeyTable); ok {
		return true
	}
	tables := slices.DeleteFunc(slices.Clone(p.keyTables().glibc), func(addr uint64) bool { return !p.runtime.IsKeyTable(addr) })
	if len(tables) == 1 {
		p.symbols[glibcKeyTable] = tables[0]
	}
	return len(tables) == 1
}

// muslDestructors returns nil unless exactly one table has a function for each key that has a value.
func (p *program) muslDestructors(values map[uint32]uint64) (found map[uint32]uint64) {
	for _, table := range p.keyTables().musl {
		destructors, fits := map[uint32]uint64{}, true
		for key := range values {
			addr, _ := loaded.Word(p.process, table.Addr+8*uint64(key)) // 0 is in no module
			fits = fits && p.moduleAt(addr) != nil
			if !slices.Contains(table.Mentioned, addr) {
				destructors[key] = addr
			}
		}
		if fits && found != nil {
			return nil
		} else if fits {
			found = destructors
		}
	}
	return found
}

// searchKeyTables reads the code of the C library, if its file is available.
func (p *program) searchKeyTables() (tables keyTables) {
	modules := p.cLibrary()
	if p.static {
		modules = []*module{p.started}
	}
	for _, m := range modules {
		file, err := m.open()
		if err != nil {
			continue
		}
		for _, h := range m.image.Headers {
			if h.Type == elf.PT_LOAD && h.Flags&elf.PF_X != 0 {
				code := disasm.Code{Addr: m.Bias + h.Vaddr, Bytes: file.BytesAt(h.Vaddr)}
				tables.glibc = append(tables.glibc, disasm.GlibcKeyTables(file.Arch(), code)...)
				tables.musl = append(tables.musl, disasm.MuslDestructorTables(file.Arch(), code)...)
			}
		}
	}
	return tables
}

// keysUsedBy reads the key of each copy of a function.
func (p *program) keysUsedBy(function string) (keys []uint32, err error) {
	if err := p.list(); err != nil {
		return nil, err
	}
	for _, m := range p.modules {
		addr, size := m.function(function)
		if size == 0 {
			continue
		}
		code := make([]byte, min(size, maxGetAddressSize))
		if err := m.ReadMemory(addr, code); err != nil {
			return nil, err
		}
		at, ok := disasm.EmulatedKey(p.process.Arch(), code, addr)
		if !ok {
			return nil, fault.Unsupported.Errorf("the code of %s in %s does not show its pthread key", function, m.name())
		}
		var key [4]byte
		if err := p.process.ReadMemory(at, key[:]); err != nil {
			return nil, err
		}
		keys = append(keys, binary.LittleEndian.Uint32(key[:]))
	}
	if keys == nil {
		return nil, fault.NoSymbol.Errorf("no module whose symbols are available defines %s, which shows the pthread key", function)
	}
	return keys, nil
}

// function returns the address and size of a function that the module exports or has a symbol for, or zeros.
func (m *module) function(name string) (addr, size uint64) {
	found, known := m.functions[name]
	if !known {
		if exported, ok := m.image.Lookup(name); ok {
			found = exported
		} else if symbol, ok := m.symbol(name, object.Function); ok {
			found = loaded.Symbol{Value: m.Bias + symbol.Value, Size: symbol.Size}
		}
		m.functions[name] = found
	}
	return found.Value, found.Size
}
