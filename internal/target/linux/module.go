package linux

import (
	"cmp"
	"debug/elf"
	"path"
	"sync"

	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
	"github.com/tlv/tlv/tls"
)

// vdsoName is what the kernel's library calls itself on every supported architecture.
const vdsoName = "linux-vdso.so.1"

// module is a loaded file, with what has been learned of it.
type module struct {
	backend.Module
	program *program
	mapping backend.Mapping // one of those that come from its file
	// image has no headers if neither memory nor a file shows them.
	image *loaded.Image
	// memoryHeaders are the program headers as the target holds them, or nil.
	memoryHeaders []elf.ProgHeader
	header        *loaded.Header // nil if the target lacks the first page

	link       loaded.LinkMap // zero if the loader does not list it
	linkName   string
	serial     uint64       // glibc's number for this load, or 0
	stage      loaded.Stage // the furthest that it was seen at
	unmapped   bool         // the loader lists it, but dlclose has unmapped it
	executable bool
	permanent  bool   // it cannot be unloaded
	checkedAt  uint64 // the epoch in which it was last seen to be loaded

	placement *tls.Placement
	placedAt  uint64 // the epoch of placement
	exports   map[string]uint64
	functions map[string]loaded.Symbol
	slots     map[uint64]elffile.Relocation
	bindings  map[string]*module
	key       *emulationKey

	fileMu  sync.Mutex // Open is called outside the target's lock
	file    *elffile.File
	fileErr error
}

// newModule describes the file that is mapped at addr. image is nil if memory does not show its
// headers, and name is what the loader calls it.
func (p *program) newModule(image *loaded.Image, mappings addressSpace, addr uint64, name string) *module {
	m := &module{
		program: p, mapping: mappings.at(addr), image: &loaded.Image{Memory: p.process}, checkedAt: p.epoch,
		exports: map[string]uint64{}, functions: map[string]loaded.Symbol{}, bindings: map[string]*module{},
	}
	m.Start, m.End = mappings.fileExtent(addr)
	if image != nil {
		m.BuildID, m.memoryHeaders = image.BuildID, image.Headers
		m.header = &loaded.Header{Entry: image.Entry - image.Bias, HeaderCount: len(image.Headers)}
		m.setImage(image)
	}
	switch {
	case m.isVDSO():
		m.Path, m.permanent = vdsoName, true
	case path.IsAbs(name): // users know a library by this name, not by where its links lead
		m.Path = path.Clean(name)
	default:
		m.Path = cmp.Or(m.mapping.Path, name)
	}
	m.Open = func() (object.File, error) {
		file, err := m.open()
		if err != nil {
			return nil, err
		}
		return file, nil
	}
	return m
}

func (m *module) setImage(image *loaded.Image) {
	image.Memory = m
	m.image, m.Bias = image, image.Bias
	m.Start, m.End = image.Extent()
	m.Segments = nil
	for _, h := range image.Headers {
		if h.Type == elf.PT_LOAD {
			m.Segments = append(m.Segments, backend.Region{Start: m.Bias + h.Vaddr, End: m.Bias + h.Vaddr + h.Memsz})
		}
	}
	segment, _ := image.Segment(elf.PT_TLS)
	m.TLSSize = segment.Memsz
}

// takeHeadersFromFile is for cores that lack a file's program headers. header is nil if they lack
// the whole first page, as qemu-user's do.
func (m *module) takeHeadersFromFile(header *loaded.Header) {
	if header != nil {
		m.header, m.BuildID = header, header.BuildID
	}
	file, err := m.open()
	if err != nil {
		return
	}
	m.setImage(loaded.New(m.program.process, file.Segments(), m.biasFor(file), file.Entry()))
	if header == nil {
		m.program.options.Monitor.Warnf("the core holds no ELF headers or build IDs, so files are matched by their layout and what it holds of their data")
	}
}

func (m *module) isVDSO() bool { return m.Start != 0 && m.Start == m.program.auxv[atVDSO] }

func (m *module) dynamic() uint64 { return cmp.Or(m.image.Dynamic(), m.link.Dynamic) }

// name is short, for messages.
func (m *module) name() string {
	if m.Path == "" {
		return "the executable"
	}
	return path.Base(m.Path)
}

// export returns the address of a symbol that the module exports, or 0.
func (m *module) export(name string) uint64 {
	addr, known := m.exports[name]
	if !known {
		symbol, _ := m.image.Lookup(name)
		addr, m.exports[name] = symbol.Value, symbol.Value
	}
	return addr
}

// symbol finds the one symbol of that name and kind in the file, or in its debug file.
func (m *module) symbol(name string, kind object.SymbolKind) (object.Symbol, bool) {
	file, err := m.open()
	if err != nil {
		return object.Symbol{}, false
	}
	symbols := file.Symbols().Named(name)
	if len(symbols) != 1 || symbols[0].Kind != kind {
		return object.Symbol{}, false
	}
	return symbols[0], true
}
