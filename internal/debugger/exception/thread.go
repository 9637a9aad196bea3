package exception

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

const (
	// maxActive bounds the exceptions of one thread.
	maxActive = 64
	// maxSearched bounds the bytes of a stack or a TLS block that are searched for an exception.
	maxSearched = 1 << 20
	maxFrames   = 4096
)

// State says what a thread is doing with an exception.
type State string

// The states.
const (
	Handled State = "handled" // a catch block is running, or std::terminate
	Thrown  State = "thrown"  // it has yet to reach a catch block
)

// Active is an exception of a thread's. Reading its value may fail.
type Active struct {
	State State
	Value value.Value
}

// Finder finds the exceptions of threads, as long as the same modules are loaded.
type Finder struct {
	program *program.Program
	stacks  *stack.Walker
	globals []globals
}

// globals is the place of a __cxa_eh_globals, a thread-local that holds the newest
// exception being handled and the number being thrown. Each copy of the C++ runtime has one.
type globals struct {
	module *program.Module
	offset uint64
	// searched means that nothing tells the offset.
	searched bool
	err      error
}

// NewFinder looks for the C++ runtimes in a program.
func NewFinder(p *program.Program, stacks *stack.Walker) (*Finder, error) {
	if arch := p.Target.Arch(); arch.PointerSize != wordSize {
		return nil, fault.Unsupported.Errorf("tlv cannot read the exceptions of a %s target", arch.Name)
	}
	f := &Finder{program: p, stacks: stacks}
	for _, m := range p.Modules() {
		if m.TLSSize == 0 {
			continue
		}
		info, err := m.Info()
		if errors.Is(err, fault.MissingFile) {
			f.globals = append(f.globals, globals{module: m, searched: true})
		} else if err != nil {
			return nil, err
		} else if found, ok := globalsIn(m, info); ok {
			f.globals = append(f.globals, found)
		}
	}
	return f, p.Monitor.Context().Err()
}

func globalsIn(m *program.Module, info *debuginfo.Module) (globals, bool) {
	symbols := info.File.Symbols()
	for _, s := range symbols.ThreadLocals() {
		if s.Kind == object.ThreadLocal && (strings.HasPrefix(s.Name, "_ZZN12_GLOBAL__N_110get_globalEvE6global") ||
			strings.HasPrefix(s.Name, "_ZZN10__cxxabiv112_GLOBAL__N_19__globalsEvE10eh_globals")) {
			return globals{module: m, offset: s.Value}, true
		}
	}
	file, native := info.File.(*elffile.File)
	if !native {
		return globals{}, false
	}
	// A stripped library still exports the function that returns its address.
	if named := symbols.Named("__cxa_get_globals"); len(named) > 0 {
		s := named[0]
		if uses := access.OfFile(file).ScanRange(s.Value, s.Value+s.Size); len(uses) == 1 && uses[0].Import == "" && uses[0].Model != access.Emulated {
			return globals{module: m, offset: uses[0].Offset}, true
		}
		return globals{err: fault.Unsupported.Errorf("the C++ runtime in %s keeps its exceptions in no thread-local that tlv can find", m.Label)}, true
	}
	// A stripped module may have a private copy of the runtime, if it has any code that catches.
	_, catches := file.Section(".gcc_except_table")
	return globals{module: m, searched: true}, catches && !symbols.HasLocals() && !m.IsRuntime() && !importsRuntime(file)
}

func importsRuntime(file *elffile.File) bool {
	kinds := file.Arch().Relocations
	for relocation := range file.DynamicRelocations(kinds.Absolute, kinds.GlobalData) {
		if relocation.Symbol == "__gxx_personality_v0" && !relocation.Defined {
			return true
		}
	}
	return false
}

// Of returns what a thread is handling, the newest first, and then what it is throwing.
func (f *Finder) Of(env *value.Env, tid int) ([]Active, error) {
	env = f.program.WhileAlive(env, tid)
	var all []Active
	for _, g := range f.globals {
		if g.err != nil {
			return nil, g.err
		}
		block, err := f.program.Target.Block(tid, g.module.Module, nil)
		if errors.Is(err, fault.NotAllocated) {
			continue
		} else if err != nil {
			return nil, err
		}
		addr, found := block+g.offset, true
		if g.searched {
			addr, found = f.searchBlock(env, block, g.module.TLSSize)
		}
		if !found {
			continue
		}
		r := &reader{program: f.program, env: env}
		newest, throwing := r.word(addr), r.int32(addr+wordSize)
		if r.err != nil {
			return nil, r.err
		}
		all = slices.Concat(all, r.handled(newest), f.thrown(env, tid, throwing))
	}
	return all, f.program.Monitor.Context().Err()
}

// searchBlock finds the word of a TLS block that points to the header of an exception being handled.
func (f *Finder) searchBlock(env *value.Env, block, size uint64) (uint64, bool) {
	first := (block + wordSize - 1) &^ (wordSize - 1)
	for i, word := range wordsAt(env, first, block+min(size, maxSearched)) {
		if !mayBeHeader(word) {
			continue
		}
		r := &reader{program: f.program, env: env}
		if end := r.endOfHeader(word); r.int32(end-handlersBefore) != 0 && r.primary(end) != 0 && r.err == nil {
			return first + uint64(i)*wordSize, true
		}
	}
	return 0, false
}

func (r *reader) handled(header uint64) (all []Active) {
	for visited := 0; header != 0; visited++ {
		r.require(visited < maxActive, "the thread is handling more than %d exceptions", maxActive)
		end := r.endOfHeader(header)
		handlers, next := r.int32(end-handlersBefore), r.word(end-nextBefore)
		if r.err != nil {
			return append(all, Active{Handled, unavailable(r.env, r.err)})
		}
		if handlers >= 0 { // otherwise it is being thrown again, and is counted as such
			all = append(all, Active{Handled, At(r.program, r.env, end)})
		}
		if next == header {
			break
		}
		header = next
	}
	return all
}

// thrown finds the exceptions on their way to a handler. The runtime only counts them,
// but the unwinder or a cleanup holds a pointer to each, in a register or on the stack.
func (f *Finder) thrown(env *value.Env, tid, count int) []Active {
	if count <= 0 {
		return nil
	}
	frames, err := f.stacks.Physical(tid, maxFrames)
	if len(frames) == 0 {
		return []Active{{Thrown, unavailable(env, err)}}
	}
	var words, stackPointers []uint64
	for _, register := range env.Arch.Registers {
		word, _ := frames[0].Word(register.DWARF)
		words = append(words, word)
	}
	for _, frame := range frames {
		sp, _ := frame.Word(env.Arch.SP)
		stackPointers = append(stackPointers, sp)
		if frame.CFA-sp <= maxSearched && len(words) < maxSearched/wordSize {
			words = append(words, wordsAt(env, sp, frame.CFA)...)
		}
	}
	var found []Active
	seen, objects := map[uint64]bool{}, map[uint64]bool{}
	for _, word := range words {
		if !mayBeHeader(word) || seen[word] {
			continue
		}
		seen[word] = true
		r := &reader{program: f.program, env: env}
		if object, ok := r.inFlight(word+unwindBefore, stackPointers); ok && !objects[object] {
			objects[object], found = true, append(found, Active{Thrown, At(f.program, env, object)})
		}
	}
	// A stack also has stale pointers, so only a match in number is proof.
	switch {
	case len(found) > count:
		err = fault.Ambiguous.Errorf("the thread is throwing %d, but its stack points to %d exceptions", count, len(found))
	case len(found) < count:
		err = cmp.Or(err, fault.OptimizedOut.Errorf("the thread is throwing an exception to which its stack no longer points"))
	default:
		return found
	}
	return []Active{{Thrown, unavailable(env, err)}}
}

// inFlight returns the object of a header that is alive, not being handled, and bound for one of some frames.
func (r *reader) inFlight(end uint64, stackPointers []uint64) (uint64, bool) {
	l, _, ok := libraryOf(r.word(end - unwindBefore))
	if !ok {
		return 0, false
	}
	object, handlerFrame := r.primary(end), r.word(end-handlerFrameBefore)
	return object, r.int32(object-l.references) > 0 && r.int32(end-handlersBefore) <= 0 &&
		(handlerFrame == 0 || slices.Contains(stackPointers, handlerFrame)) && r.err == nil
}

func mayBeHeader(addr uint64) bool { return addr%16 == 0 && addr >= 1<<16 }

// wordsAt returns nil if the memory cannot be read.
func wordsAt(env *value.Env, start, end uint64) (words []uint64) {
	c := cursor.Cursor{Data: make([]byte, (max(end, start)-start)&^(wordSize-1))}
	if env.Memory.ReadMemory(start, c.Data) != nil {
		return nil
	}
	for c.More() {
		words = append(words, c.Fixed(wordSize))
	}
	return words
}

func unavailable(env *value.Env, err error) value.Value {
	return value.FromView(env, exceptionType, value.Damaged{Err: err})
}
