package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
)

// encodeNotes describes the process and its threads.
func encodeNotes(process backend.Linux, mappings []backend.Mapping, procfs *procfs) ([]byte, error) {
	threads, err := readThreads(process)
	if err != nil {
		return nil, err
	}
	auxv, err := process.Auxv()
	if err != nil {
		return nil, err
	}
	notes := appendNote(nil, noteProcess, encodeProcess(process.PID(), threads[0].Name, procfs.commandLine()))
	notes = appendNote(notes, noteAuxv, encodeAuxv(auxv))
	notes = appendNote(notes, noteFiles, encodeFiles(mappings))
	// Debuggers take the first thread for the one that crashed.
	slices.SortStableFunc(threads, func(a, b thread) int { return cmp.Compare(b.Signal, a.Signal) })
	for _, t := range threads {
		notes = appendThread(notes, t)
	}
	return appendNote(notes, noteThreads, encodeThreadNote(threads)), nil
}

func readThreads(process backend.Linux) ([]thread, error) {
	listed, err := process.Threads()
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fault.Failed.Errorf("the process has no threads left to dump")
	}
	threads := make([]thread, len(listed))
	for i, t := range listed {
		registers, err := process.Registers(t.ID)
		if err != nil {
			return nil, err
		}
		pointer, err := process.PointerRegister(t.ID)
		if err != nil {
			return nil, err
		}
		threads[i] = thread{Thread: t, innerID: process.InnerID(t.ID), pointer: pointer, registers: *registers}
	}
	return threads, nil
}

func appendNote(notes []byte, kind noteKind, data []byte) []byte {
	notes = le.AppendUint32(notes, uint32(len(kind.owner)+1))
	notes = le.AppendUint32(notes, uint32(len(data)))
	notes = le.AppendUint32(notes, kind.kind)
	for _, field := range [][]byte{[]byte(kind.owner + "\x00"), data} {
		notes = append(notes, field...)
		notes = append(notes, make([]byte, -len(field)&3)...)
	}
	return notes
}

func appendThread(notes []byte, t thread) []byte {
	notes = appendNote(notes, noteStatus, encodeStatus(t))
	if t.SignalInfo != "" {
		notes = appendNote(notes, noteSignal, []byte(t.SignalInfo))
	}
	if t.registers.Floating != nil {
		notes = appendNote(notes, noteFloating, t.registers.Floating)
	}
	if kind := t.registers.Arch.PointerNote; kind != 0 {
		// Two words, as on arm64 since Linux 6.1: gdb warns about a note shorter than it expects.
		notes = appendNote(notes, noteKind{registerSetOwner, kind}, appendWords(nil, t.pointer, 0))
	}
	if mask := t.registers.AuthMask; mask != 0 {
		notes = appendNote(notes, noteKind{registerSetOwner, t.registers.Arch.AuthNote}, appendWords(nil, mask, mask))
	}
	return appendScalable(notes, &t.registers)
}

// appendScalable writes the note as the kernel does: where the vectors are not in use, the ordinary ones follow the header.
func appendScalable(notes []byte, registers *machine.Registers) []byte {
	set := registers.Scalable
	switch {
	case set == nil:
		return notes
	case registers.Streaming:
		return appendNote(notes, noteKind{registerSetOwner, registers.Arch.Scalable.StreamingNote}, set)
	case !set.InUse():
		set = slices.Concat(set, registers.Floating)
	}
	return appendNote(notes, noteKind{registerSetOwner, registers.Arch.Scalable.Note}, set)
}

func appendWords(data []byte, words ...uint64) []byte {
	for _, word := range words {
		data = le.AppendUint64(data, word)
	}
	return data
}

func encodeStatus(t thread) []byte {
	status := make([]byte, statusRegisters)
	le.PutUint32(status, uint32(t.Signal))
	le.PutUint16(status[statusSignal:], uint16(t.Signal))
	le.PutUint32(status[statusID:], uint32(t.ID))
	var floatingValid uint64
	if t.registers.Floating != nil {
		floatingValid = 1
	}
	return appendWords(appendWords(status, t.registers.Words...), floatingValid)
}

func encodeProcess(pid int, name, commandLine string) []byte {
	info := make([]byte, processSize)
	le.PutUint32(info[processID:], uint32(pid))
	copy(info[processName:processArguments-1], name)
	copy(info[processArguments:processSize-1], commandLine)
	return info
}

func encodeAuxv(auxv map[uint64]uint64) []byte {
	var data []byte
	for _, key := range slices.Sorted(maps.Keys(auxv)) {
		if key != 0 {
			data = appendWords(data, key, auxv[key])
		}
	}
	return appendWords(data, 0, 0)
}

func encodeFiles(mappings []backend.Mapping) []byte {
	var ranges, paths []byte
	for _, m := range mappings {
		if !mapsFile(m) {
			continue
		}
		ranges = appendWords(ranges, m.Start, m.End, m.Offset/pageSize)
		paths = append(paths, m.Path...)
		if m.Deleted {
			paths = append(paths, deletedSuffix...)
		}
		paths = append(paths, 0)
	}
	return slices.Concat(appendWords(nil, uint64(len(ranges)/fileEntrySize), pageSize), ranges, paths)
}
