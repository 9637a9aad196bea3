package core

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	maxThreads = 1 << 17
	// maxNoteBytes bounds all notes together. A thread takes up to 12 KB, most of it vector registers.
	maxNoteBytes = 2 << 30
	// maxNoteSize bounds one note that is read: NT_FILE, for a million mapped files.
	maxNoteSize = 128 << 20
	// maxRegisterNote bounds what is kept for each thread. NT_FPREGSET has 528 bytes at most.
	maxRegisterNote = 1024
	maxAuxvEntries  = 256
	maxOwnerSize    = 256
)

// noteKind identifies a note: its type is a number in its owner's name space.
type noteKind struct {
	owner string
	kind  uint32
}

var (
	noteStatus   = noteKind{"CORE", 1}          // NT_PRSTATUS
	noteFloating = noteKind{"CORE", 2}          // NT_FPREGSET
	noteProcess  = noteKind{"CORE", 3}          // NT_PRPSINFO
	noteAuxv     = noteKind{"CORE", 6}          // NT_AUXV
	noteSignal   = noteKind{"CORE", 0x53494749} // NT_SIGINFO
	noteFiles    = noteKind{"CORE", 0x46494c45} // NT_FILE
	noteThreads  = noteKind{"TLV", 0x544c5654}  // tlv's own: see threadnote.go
)

// registerSetOwner owns the notes whose types are in machine.Arch.
const registerSetOwner = "LINUX"

// Offsets and sizes in the kernel's structures, which are alike on all 64-bit architectures.
const (
	statusSignal, statusID, statusRegisters = 12, 32, 112 // struct elf_prstatus

	processID, processName, processArguments, processSize = 24, 40, 56, 136 // struct elf_prpsinfo

	noteHeaderSize = 12
	fileEntrySize  = 24
	deletedSuffix  = " (deleted)"
)

// sigSTOP is Linux's number, which a host of another kind does not share.
const sigSTOP = 19

type thread struct {
	backend.Thread
	innerID   int
	pointer   uint64
	registers machine.Registers
}

// notes is what a core's notes say.
type notes struct {
	arch    *machine.Arch
	threads map[int]*thread
	// first is the thread that caused the dump. Register notes belong to the latest.
	first, latest *thread

	pid               int
	name, commandLine string
	auxv              map[uint64]uint64
	files             []backend.Mapping // sorted
}

var noteParsers = map[noteKind]func(*notes, []byte) error{
	noteStatus:   (*notes).parseStatus,
	noteFloating: (*notes).parseFloating,
	noteProcess:  (*notes).parseProcess,
	noteAuxv:     (*notes).parseAuxv,
	noteSignal:   (*notes).parseSignal,
	noteFiles:    (*notes).parseFiles,
	noteThreads:  (*notes).parseThreadNote,
}

func readNotes(source io.ReaderAt, l *layout) (*notes, error) {
	// Until the first thread, register notes go to one that is then dropped.
	n := &notes{arch: l.arch, threads: map[int]*thread{}, latest: &thread{}}
	var total uint64
	for _, s := range l.notes {
		if total += s.fileSize; total > maxNoteBytes {
			return nil, fault.Unsupported.Errorf("the core has more than %d bytes of notes, which is tlv's limit", maxNoteBytes)
		}
		in := bufio.NewReader(io.NewSectionReader(source, int64(s.offset), int64(s.fileSize)))
		if err := n.readSegment(in, s.fileSize); err != nil {
			return nil, cutShort(err, "notes")
		}
	}
	if n.first == nil {
		return nil, damaged("it records no thread")
	}
	n.pid = cmp.Or(n.pid, n.first.ID)
	if main, ok := n.threads[n.pid]; ok {
		main.Name = cmp.Or(main.Name, n.name)
	}
	return n, nil
}

func (n *notes) readSegment(in *bufio.Reader, left uint64) error {
	var header [noteHeaderSize]byte
	for left >= noteHeaderSize {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return err
		}
		if header == [noteHeaderSize]byte{} {
			return nil // padding
		}
		ownerSize, size := roundUp(uint64(le.Uint32(header[:])), 4), uint64(le.Uint32(header[4:]))
		if left -= noteHeaderSize; ownerSize > maxOwnerSize || ownerSize+size > left {
			return damaged("a note runs past the end of its segment")
		}
		owner := make([]byte, ownerSize)
		if _, err := io.ReadFull(in, owner); err != nil {
			return err
		}
		if err := n.readNote(in, noteKind{cString(owner), le.Uint32(header[8:])}, size); err != nil {
			return err
		}
		left -= ownerSize + size
		padding := min(roundUp(size, 4)-size, left)
		if _, err := in.Discard(int(padding)); err != nil {
			return err
		}
		left -= padding
	}
	return nil
}

func (n *notes) readNote(in *bufio.Reader, kind noteKind, size uint64) error {
	parse := noteParsers[kind]
	if kind.owner == registerSetOwner && kind.kind != 0 && (kind.kind == n.arch.PointerNote || kind.kind == n.arch.AuthNote) {
		parse = func(n *notes, data []byte) error { return n.parseRegisterSet(kind.kind, data) }
	}
	if kind.owner == registerSetOwner && slices.Contains(n.arch.ScalableNotes(), kind.kind) {
		parse = func(n *notes, data []byte) error { return n.parseScalable(kind.kind, data) }
	}
	if parse == nil {
		_, err := in.Discard(int(size))
		return err
	}
	if size > maxNoteSize {
		return fault.Unsupported.Errorf("the core has a note of %d bytes, and tlv's limit is %d", size, maxNoteSize)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(in, data); err != nil {
		return err
	}
	return parse(n, data)
}

func (n *notes) parseStatus(data []byte) error {
	count := len(n.arch.Registers)
	if len(data) < statusRegisters+8*count {
		return damaged("a thread's NT_PRSTATUS note has only %d bytes", len(data))
	}
	if len(n.threads) == maxThreads {
		return fault.Unsupported.Errorf("the core has more than %d threads, which is tlv's limit", maxThreads)
	}
	id := int(le.Uint32(data[statusID:]))
	if n.threads[id] != nil {
		return damaged("it records thread %d twice", id)
	}
	t := &thread{Thread: backend.Thread{ID: id}, innerID: id, registers: machine.Registers{Arch: n.arch, Words: make([]uint64, count)}}
	for i := range count {
		t.registers.Words[i] = le.Uint64(data[statusRegisters+8*i:])
	}
	if n.arch.PointerNote == 0 {
		t.pointer = *t.registers.Named(n.arch.ThreadPointer)
	}
	if n.first == nil {
		// The kernel repeats the signal in every thread, and puts the one that took it first.
		// SIGSTOP is no crash: it is how a debugger stopped the process.
		n.first = t
		if signal := int(le.Uint16(data[statusSignal:])); signal != sigSTOP {
			t.Signal = signal
		}
	}
	n.threads[id], n.latest = t, t
	return nil
}

func (n *notes) parseFloating(data []byte) error {
	if len(data) > maxRegisterNote {
		return damaged("a thread's NT_FPREGSET note has %d bytes", len(data))
	}
	n.latest.registers.Floating = data
	return nil
}

// parseRegisterSet takes the thread pointer, or the mask for code pointers, which follows the one for data.
func (n *notes) parseRegisterSet(kind uint32, data []byte) error {
	switch {
	case kind == n.arch.PointerNote && len(data) >= 8:
		n.latest.pointer = le.Uint64(data)
	case kind == n.arch.AuthNote && len(data) >= 16:
		n.latest.registers.AuthMask = le.Uint64(data[8:])
	}
	return nil
}

func (n *notes) parseScalable(kind uint32, data []byte) error {
	registers := &n.latest.registers
	if registers.Arch != nil {
		registers.SetScalable(kind, data)
		registers.Scalable = slices.Clone(registers.Scalable) // frees the rest of the note
	}
	return nil
}

func (n *notes) parseProcess(data []byte) error {
	if len(data) >= processSize {
		n.pid = int(le.Uint32(data[processID:]))
		n.name = cString(data[processName:processArguments])
		n.commandLine = strings.TrimSpace(cString(data[processArguments:processSize]))
	}
	return nil
}

// parseSignal keeps the details of the signal that caused the dump. gcore writes this note for every thread.
func (n *notes) parseSignal(data []byte) error {
	info := backend.SignalInfo(data[:min(len(data), backend.SignalInfoSize)])
	if n.latest == n.first && info.Number() != 0 && info.Number() == n.first.Signal {
		n.first.SignalInfo = info
	}
	return nil
}

func (n *notes) parseAuxv(data []byte) error {
	n.auxv = map[uint64]uint64{}
	for ; len(data) >= 16 && le.Uint64(data) != 0 && len(n.auxv) < maxAuxvEntries; data = data[16:] {
		n.auxv[le.Uint64(data)] = le.Uint64(data[8:])
	}
	return nil
}

// parseFiles reads a count and a unit of offsets, then that many ranges, then their paths.
func (n *notes) parseFiles(data []byte) error {
	if len(data) < 16 || le.Uint64(data) > min(uint64(len(data)-16)/fileEntrySize, maxSegments) {
		return damaged("its list of mapped files (NT_FILE) has an impossible length")
	}
	count, unit := le.Uint64(data), le.Uint64(data[8:])
	paths := string(data[16+count*fileEntrySize:])
	n.files = nil
	for entry := range slices.Chunk(data[16:][:count*fileEntrySize], fileEntrySize) {
		m := backend.Mapping{Start: le.Uint64(entry), End: le.Uint64(entry[8:]), Offset: le.Uint64(entry[16:]) * unit}
		var complete bool
		if m.Path, paths, complete = strings.Cut(paths, "\x00"); !complete || m.End <= m.Start {
			return damaged("its list of mapped files (NT_FILE) has a malformed entry")
		}
		m.Path, m.Deleted = strings.CutSuffix(m.Path, deletedSuffix)
		n.files = append(n.files, m)
	}
	slices.SortFunc(n.files, func(a, b backend.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	return nil
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

// roundUp rounds n up to a multiple of unit, which is a power of two.
func roundUp(n, unit uint64) uint64 { return (n + unit - 1) &^ (unit - 1) }
