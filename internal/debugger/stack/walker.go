// Package stack joins unwinding with debug information: it gives each thread's frames with
// their functions and lines, and the values of their local variables.
package stack

import (
	"cmp"
	"errors"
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
}

// New returns the Walker of a program.
func New(p *program.Program) *Walker {
	return &Walker{program: p, tables: map[object.File]*unwind.Table{}, walks: map[int]walk{}}
}

// Forget drops the stacks, which are stale once the target has run.
func (w *Walker) Forget() { clear(w.walks) }

// Registers returns the registers of a thread's innermost frame.
func (w *Walker) Registers(tid int) (*machine.Registers, error) {
	target := w.program.Target
	if target.Registers == nil {
		return nil, fault.Unsupported.Errorf("a %s target has no registers, stacks or local variables to show", target.Arch().Name)
	}
	return target.Registers.Registers(tid)
}

// origin returns the registers that a walk starts from.
func (w *Walker) origin(tid, limit int) (*machine.Registers, error) {
	target := w.program.Target
	if target.Pauser != nil && !target.Pauser.Paused() {
		return nil, fault.Unsupported.Errorf("a running process has no stacks or local variables to show")
	}
	if reader, ok := target.Registers.(backend.InnermostReader); ok && limit == 1 {
		return reader.InnermostRegisters(tid)
	}
	return w.Registers(tid)
}

// Physical returns a thread's innermost frames, up to a limit, without the inlined ones. It
// reads no DWARF entries. With an error, the frames are those found before it.
func (w *Walker) Physical(tid, limit int) ([]unwind.Frame, error) {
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
	if limit != All && len(known.frames) >= limit {
		return known.frames[:limit:limit], nil
	}
	return known.frames, known.err
}

func (w *Walker) walk(registers *machine.Registers, limit int) walk {
	result, command := walk{from: registers}, w.program.Monitor.Context()
	for frame, err := range unwind.Stack(registers, w.program.Target, w.tableAt) {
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
