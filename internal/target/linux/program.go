package linux

import (
	"debug/elf"
	"maps"
	"slices"
	"sync"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
	"github.com/tlv/tlv/tls"
)

// Entries of the auxiliary vector.
const (
	atProgramHeaders     = 3
	atProgramHeaderCount = 5
	atPageSize           = 6
	atLoaderBase         = 7
	atEntry              = 9
	atRandom             = 25
	atExecName           = 31
	atVDSO               = 33
)

// program is all that is known of a process between one exec and the next.
type program struct {
	process backend.Linux
	options Options
	live    bool
	epoch   uint64
	auxv    map[uint64]uint64
	random  [16]byte // the AT_RANDOM bytes of this exec

	// started is the file that the kernel ran: the executable, or else its loader.
	started *module
	loader  *module // nil in a static program, or if the core does not show it
	static  bool
	debug   uint64 // the address of r_debug, or 0 while it is not known
	linkErr error  // why the link map cannot be read

	modules  []*module // the executable first
	byPublic map[*backend.Module]*module
	links    []loaded.LinkMap
	listedAt uint64            // the epoch in which modules was last checked
	symbols  map[string]uint64 // answers of Symbol, 0 for none
	// extensible means that modules matched the link map entry for entry, and none has been seen to go since.
	extensible bool

	serialField loaded.SerialField
	stageField  *loaded.StageField // nil until it is found

	threadMemory func() []threadMemory // of a core
	keyTables    func() keyTables
	hasCLibrary  func() bool

	runtime     *tls.Runtime
	pointers    map[int]backend.ThreadPointer
	allPointers allPointers
	recovered   map[int]uint64   // by inner id; nil until memory has been searched
	observer    backend.Observer // nil unless the process is never stopped
	observation observation
	errnoAt     *errnoPlace
}

func newProgram(process backend.Linux, options Options) (*program, error) {
	p := &program{process: process, options: options, epoch: process.Epoch(), pointers: map[int]backend.ThreadPointer{}}
	_, p.live = process.(backend.Pauser)
	p.observer, _ = process.(backend.Observer)
	p.threadMemory, p.hasCLibrary = sync.OnceValue(p.listThreadMemory), sync.OnceValue(p.findCLibrary)
	p.keyTables = sync.OnceValue(p.searchKeyTables)
	auxv, err := process.Auxv()
	if err != nil {
		return nil, err
	}
	p.auxv = maps.Clone(auxv)
	_ = process.ReadMemory(p.auxv[atRandom], p.random[:]) // a core may lack it, and needs none
	mappings, err := process.Mappings()
	if err != nil {
		return nil, err
	}
	p.findStarted(mappings)
	return p, p.list()
}

// wasReplaced notices an exec with one small read.
func (p *program) wasReplaced() bool {
	var now [len(p.random)]byte
	return p.process.ReadMemory(p.auxv[atRandom], now[:]) != nil || now != p.random
}

// findStarted finds the files that the kernel loaded, and so learns how the program is linked.
func (p *program) findStarted(mappings addressSpace) {
	image := mappings.imageAround(p.process, p.auxv[atProgramHeaders], func(image *loaded.Image) bool {
		return image.Entry == p.auxv[atEntry]
	})
	p.started = p.newModule(image, mappings, p.auxv[atEntry], "")
	p.started.executable, p.started.permanent = true, true
	if p.started.Path == "" {
		p.started.Path, _ = loaded.String(p.process, p.auxv[atExecName])
	}
	if image == nil {
		p.started.takeHeadersFromFile(mappings.headerWithEntry(p.process, p.auxv[atEntry]))
	}
	p.publish([]*module{p.started})

	// A static-pie program has DT_DEBUG; a loader that was run as a command has not.
	_, hasDebug, err := p.started.image.Debug()
	switch base := p.auxv[atLoaderBase]; {
	case base != 0:
		if image, err := loaded.At(p.process, base); err == nil {
			p.loader = p.newModule(image, mappings, base, p.interpreter())
		}
	case err == nil && !hasDebug && p.started.image.Has(elf.PT_DYNAMIC):
		if _, ok := p.started.image.Lookup("_dl_debug_state"); ok || p.findDebug(mappings) != 0 {
			p.loader = p.started
			break
		}
		fallthrough
	default:
		p.static = true
	}
}

// interpreter returns the path by which the executable names its loader.
func (p *program) interpreter() string {
	segment, ok := p.started.image.Segment(elf.PT_INTERP)
	if !ok {
		return ""
	}
	path, _ := loaded.String(p.started, p.started.Bias+segment.Vaddr) // the mapping names it too
	return path
}

// findDebug returns the address of r_debug, or 0 if the loader has not published it yet.
func (p *program) findDebug(mappings addressSpace) uint64 {
	addr, hasDebug, err := p.started.image.Debug()
	if p.linkErr = err; hasDebug || err != nil {
		return addr
	}
	if p.started.image.Dynamic() == 0 {
		_, p.linkErr = p.started.open() // its headers are not known
		return 0
	}
	// The loader was run as a command. It fills in the real program's DT_DEBUG as usual.
	for _, image := range mappings.images(p.process) {
		if addr, _, _ := image.Debug(); addr != 0 {
			return addr
		}
	}
	if p.loader == nil {
		return 0
	}
	if symbol, ok := p.loader.image.Lookup("_r_debug"); ok {
		return symbol.Value
	}
	if symbol, ok := p.loader.image.Lookup("_dl_debug_addr"); ok {
		addr, p.linkErr = loaded.Word(p.process, symbol.Value)
	}
	return addr
}

// loadEvent returns 0 in a static program.
func (p *program) loadEvent() (uint64, error) {
	if err := p.list(); err != nil {
		return 0, err
	}
	if debug, err := loaded.ReadDebug(p.process, p.debug); err == nil && debug.Breakpoint != 0 {
		return debug.Breakpoint, nil
	}
	if p.loader == nil {
		return 0, nil
	}
	symbol, _ := p.loader.image.Lookup("_dl_debug_state") // before the loader has run
	return symbol.Value, nil
}

// cLibrary returns the modules that may be parts of glibc. Other libraries are left alone,
// since reading their symbols in a core means finding their files.
func (p *program) cLibrary() []*module {
	return slices.DeleteFunc(slices.Clone(p.modules), func(m *module) bool {
		runnable := !m.executable && m.Namespace == 0 && m.image.Has(elf.PT_INTERP) // as libc.so.6 is
		return !runnable && m != p.loader
	})
}

// Symbol implements [tls.Process].
func (p *program) Symbol(name string) (uint64, bool) {
	addr, known := p.symbols[name]
	if !known {
		addr = p.findSymbol(name)
		p.symbols[name] = addr
	}
	return addr, addr != 0
}

func (p *program) findSymbol(name string) uint64 {
	if p.static {
		if symbol, ok := p.started.symbol(name, object.Data); ok {
			return p.started.Bias + symbol.Value
		}
	}
	for _, m := range p.cLibrary() {
		if symbol, ok := m.image.Lookup(name); ok {
			return symbol.Value
		}
	}
	return 0
}
