package elffile

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"

	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	maxMiniDebugInfo = 256 << 20
	// maxNameSharing bounds the names of a table's symbols, in multiples of the table's size.
	// Names may overlap, so a small table can expand to gigabytes.
	maxNameSharing = 64
)

// Symbols implements object.File. It downloads a debug file only for a stripped program, or a
// stripped library with thread-locals; for others, a download by DWARF improves later calls.
func (f *File) Symbols() object.Symbols {
	own := f.symtab()
	if f.HasOwnDWARF() && len(own.entries) > 0 {
		return f.OwnSymbols()
	}
	reach := OnDisk
	if len(own.entries) == 0 && (f.TLS() != nil || !f.IsLibrary()) {
		reach = Download
	}
	if debug, err := f.findDebugFile(reach); err == nil && len(debug.symtab().entries) > len(own.entries) {
		return symbols{f, []*table{debug.symtab()}}
	}
	return f.OwnSymbols()
}

// OwnSymbols returns the fullest table in the file itself. It never looks for a debug file.
func (f *File) OwnSymbols() object.Symbols {
	if own := f.symtab(); len(own.entries) > 0 {
		return symbols{f, []*table{own}}
	}
	return symbols{f, []*table{f.dynsym(), f.miniSymtab()}} // MiniDebugInfo lists only what .dynsym lacks
}

// Exports returns the symbols that the loader can see.
func (f *File) Exports() object.Symbols { return symbols{f, []*table{f.dynsym()}} }

// Lookup returns the exported symbol of that name, or else the first in the file's own .symtab.
// It never looks for a debug file.
func (f *File) Lookup(name string) (object.Symbol, bool) {
	found := f.Exports().Named(name)
	if len(found) == 0 {
		found = symbols{f, []*table{f.symtab()}}.Named(name)
	}
	if len(found) == 0 {
		return object.Symbol{}, false
	}
	return found[0], true
}

// readMiniSymtab unpacks MiniDebugInfo: an ELF file of symbols alone, compressed with xz.
func (f *File) readMiniSymtab() *table {
	s, ok := f.Section(".gnu_debugdata")
	if !ok {
		return f.newTable(nil, nil)
	}
	mini, err := f.unpackMiniDebugInfo(s.Data)
	if err != nil {
		f.options.Monitor.Warnf("ignoring the MiniDebugInfo of %s: %v", f.Path(), err)
		return f.newTable(nil, nil)
	}
	return mini.symtab()
}

func (f *File) unpackMiniDebugInfo(packed []byte) (*File, error) {
	reader, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxMiniDebugInfo))
	if err != nil {
		return nil, err
	}
	return FromBytes(f.Path(), data, Options{})
}

// symbols joins tables that describe one program. Only the first may have groups.
type symbols struct {
	program *File
	tables  []*table
}

// collect decodes the entries that pick chooses, and lists the versions of a symbol once.
func (s symbols) collect(pick func(*table) []int) []object.Symbol {
	var found []object.Symbol
	seen := map[object.Symbol]bool{}
	for n, t := range s.tables {
		budget := maxNameSharing * (len(t.names) + len(t.entries)*elf.Sym64Size)
		picked := pick(t)
		found = slices.Grow(found, len(picked))
		for _, i := range picked {
			symbol, listed := s.decode(n, i)
			budget -= len(symbol.Name) + len(symbol.File)
			if budget < 0 {
				s.program.options.Monitor.Warnf("ignoring the symbols of %s: their names are absurdly long", t.file.Path())
				return nil
			}
			if listed && !seen[symbol] {
				seen[symbol] = true
				found = append(found, symbol)
			}
		}
	}
	return found
}

func (s symbols) decode(table, entry int) (object.Symbol, bool) {
	symbol, listed := s.tables[table].symbol(entry, s.program)
	if table > 0 {
		symbol.Group, symbol.File = 0, ""
	}
	return symbol, listed
}

func (s symbols) ThreadLocals() []object.Symbol {
	return s.collect(func(t *table) []int { return t.threadLocals() })
}

func (s symbols) Named(name string) []object.Symbol {
	found := s.collect(func(t *table) []int { return append(t.named(name), t.emulated(name)...) })
	return slices.DeleteFunc(found, func(symbol object.Symbol) bool { return symbol.Name != name })
}

func (s symbols) Mentioning(text string) []object.Symbol {
	found := s.collect(func(t *table) []int { return t.mentioning(text) })
	return slices.DeleteFunc(found, func(symbol object.Symbol) bool { return !strings.Contains(symbol.Name, text) })
}

// VariablesMentioning implements object.VariableSymbols. Variables are few among a program's symbols.
func (s symbols) VariablesMentioning(text string) []object.Symbol {
	found := s.collect(func(t *table) []int { return t.variablesMentioning(text) })
	return slices.DeleteFunc(found, func(symbol object.Symbol) bool { return !strings.Contains(symbol.Name, text) })
}

func (s symbols) At(addr uint64) (object.Symbol, bool) {
	for n, t := range s.tables {
		if i, ok := t.at(addr); ok {
			return s.decode(n, i)
		}
	}
	return object.Symbol{}, false
}

func (s symbols) AllAt(addr uint64) []object.Symbol {
	return s.collect(func(t *table) []int { return t.allAt(addr) })
}

func (s symbols) CodeOfGroup(group int) []uint64 { return s.tables[0].codeOfGroup(group) }

func (s symbols) HasLocals() bool {
	t := s.tables[0]
	if t == s.program.dynsym() {
		return false
	}
	return t.file.Type() == elf.ET_REL || t.hasStatics()
}

// hasStatics tells a full table from one linked with -x, which still has local symbols: those
// that the linker made or hid. A true static follows its file's name. If `strip -g` has taken
// those names, a static of the compiler's start-up file is the evidence.
func (t *table) hasStatics() bool {
	for _, g := range t.groups() {
		for i := g.start; i < g.end; i++ {
			if _, listed := t.kind(i); listed && elf.ST_VISIBILITY(t.entries[i].Other) == elf.STV_DEFAULT {
				return true
			}
		}
	}
	return len(t.named("frame_dummy")) > 0 || len(t.named("__do_init")) > 0
}
