// Package stack joins unwinding with debug information: it gives each thread's frames with
// their functions and lines, and the values of their local variables.
package stack

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

// All is the limit that asks for every frame.
const All = 0

// Walker finds the stacks of a program's threads. It loads nothing until it is asked.
type Walker struct {
	program *program.Program
	tables  map[object.File]*unwind.Table
	walks   map[int]walk
	stop    Stop

	own   *Walker // of the threads' own stacks; it may be this one
	start Origin
	// What own knows of the moment, until Forget.
	others   map[Origin]*Walker
	all      []threadStack
	bodies   map[*program.Module][]body
	mappings []backend.Mapping
}

// Stop says where in the source a thread has stopped, since an address can be the start of several lines and inlined calls.
type Stop struct {
	Thread int
	PC     uint64
	// SkippedInlines counts the inlined calls that have not begun.
	SkippedInlines int
	// File and Line are optional.
	File string
	Line int
}

// SetStop makes a stop the innermost frame of its thread, for as long as that stays at its address.
func (w *Walker) SetStop(stop Stop) { w.stop = stop }

// A walk is as much of a thread's stack as has been asked for.
type walk struct {
	from   *machine.Registers
	frames []unwind.Frame
	ended  bool
	err    error // why it ended before the outermost frame
	// coroutines has those among the frames, by position, in a walk of awaiters.
	coroutines map[int]*Frame
}

// New returns the Walker of a program.
func New(p *program.Program) *Walker {
	w := &Walker{program: p, tables: map[object.File]*unwind.Table{}, walks: map[int]walk{}}
	w.own = w
	w.Forget()
	return w
}

// Forget drops the stacks, which are stale once the target has run.
func (w *Walker) Forget() {
	clear(w.walks)
	w.others, w.all, w.bodies, w.mappings = map[Origin]*Walker{}, nil, map[*program.Module][]body{}, nil
}

// Registers returns the registers of a thread's innermost frame.
func (w *Walker) Registers(tid int) (*machine.Registers, error) {
	target := w.program.Target
	if target.Registers == nil {
		return nil, w.errNoRegisters()
	}
	return target.Registers.Registers(tid)
}

// origin returns the registers that a walk starts from.
func (w *Walker) origin(tid, limit int) (*machine.Registers, error) {
	target := w.program.Target
	if err := w.standsStill(); err != nil {
		return nil, err
	}
	if reader, ok := target.Registers.(backend.InnermostReader); ok && limit == 1 {
		return reader.InnermostRegisters(tid)
	}
	return w.Registers(tid)
}

// Physical returns a thread's innermost frames, up to a limit, without the inlined ones. It
// reads no DWARF entries. With an error, the frames are those found before it.
func (w *Walker) Physical(tid, limit int) ([]unwind.Frame, error) {
	if w != w.own {
		return w.foreign(tid, limit)
	}
	registers, err := w.origin(tid, limit)
	if err != nil {
		return nil, err
	}
	known, ok := w.walks[tid]
	enough := known.ended || limit != All && len(known.frames) >= limit
	if !ok || !enough || !slices.Equal(known.from.Words, registers.Words) {
		known = w.walk(registers, limit)
		if !interrupted(known.err) {
			w.walks[tid] = known
		}
	}
	return known.upTo(limit)
}

func (w *Walker) walk(registers *machine.Registers, limit int) walk {
	result := w.collect(unwind.Stack(registers, w.program.Target, w.tableAt), limit)
	result.from = registers
	return result
}

func (w *Walker) collect(frames iter.Seq2[unwind.Frame, error], limit int) (result walk) {
	command := w.program.Monitor.Context()
	for frame, err := range frames {
		// An interrupted search for a file must not be reported as a missing file.
		result.err = cmp.Or(command.Err(), err)
		if result.err != nil {
			break
		}
		result.frames = append(result.frames, frame)
		if len(result.frames) == limit {
			return result
		}
		if w.isEntryPoint(frame.LookupPC) {
			break
		}
	}
	result.ended = true
	return result
}

// isEntryPoint reports whether pc is the program's first instruction. Nothing called it, but on
// aarch64 the call-frame information says so only from the second on.
func (w *Walker) isEntryPoint(pc uint64) bool {
	m := w.program.ModuleAt(pc)
	if m == nil || m != w.program.Modules()[0] {
		return false
	}
	opened, _ := m.Open()
	file, ok := opened.(*elffile.File)
	return ok && file.Entry()+m.Bias == pc
}

func (w *Walker) tableAt(pc uint64) (table *unwind.Table, bias uint64, ok bool) {
	m := w.program.ModuleAt(pc)
	if m == nil {
		return nil, 0, false
	}
	file, err := m.Open()
	if err != nil {
		return nil, m.Bias, true
	}
	if w.tables[file] == nil {
		w.tables[file] = unwind.NewTable(sectionsOf(file))
	}
	return w.tables[file], m.Bias, true
}

func sectionsOf(file object.File) unwind.Sections {
	sections := unwind.Sections{DebugFrame: func() ([]byte, error) {
		debug, err := file.DWARF()
		if errors.Is(err, fault.MissingFile) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if section := debug.Section(".debug_frame"); section != nil {
			return section.Slice(0, section.Size())
		}
		return nil, nil
	}}
	if file, ok := file.(*elffile.File); ok {
		frames, _ := file.Section(".eh_frame")
		header, _ := file.Section(".eh_frame_hdr")
		sections.EHFrame, sections.EHFrameAddr = frames.Data, frames.Addr
		sections.EHFrameHdr, sections.EHFrameHdrAddr = header.Data, header.Addr
	}
	return sections
}

func interrupted(err error) bool { return fault.CodeOf(err) == fault.Interrupted }
