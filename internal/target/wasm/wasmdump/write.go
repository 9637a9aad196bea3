package wasmdump

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/target/wasm"
)

// Write writes a snapshot as a coredump, with one instance and one stack a thread.
func Write(w io.WriteSeeker, file *wasmfile.File, s wasm.Snapshot, mon *monitor.Monitor) error {
	globals, instances := encodeInstances(file, s.Instances)
	sections := []wasmbin.Section{
		{Name: coreSection, Body: wasmbin.AppendName([]byte{0}, file.Path())},
		{Name: modulesSection, Body: wasmbin.AppendName([]byte{1, 0}, file.Path())},
		{Name: instancesSection, Body: instances},
	}
	index := 0
	for _, instance := range s.Instances {
		sections = append(sections, wasmbin.Section{Name: stackSection, Body: encodeStack(instance, index)})
		if instance.Absent == "" {
			index++
		}
	}
	sections = append(sections,
		wasmbin.Section{Name: notesSection, Body: encodeNotes(file, s.Instances)},
		wasmbin.Section{ID: wasmbin.MemorySection, Body: encodeMemory(file.Memory(), s.Memory.Size())},
		wasmbin.Section{ID: wasmbin.GlobalSection, Body: globals},
	)
	head := []byte(wasmbin.Header)
	for _, section := range sections {
		head = wasmbin.AppendSection(head, section)
	}
	return writeData(w, append(head, wasmbin.DataSection), s.Memory, mon)
}

// encodeInstances returns the global section, and the section that assigns its globals to instances.
func encodeInstances(file *wasmfile.File, instances []wasm.Instance) (globals, list []byte) {
	instances = slices.DeleteFunc(slices.Clone(instances), func(i wasm.Instance) bool { return i.Absent != "" })
	list = wasmbin.AppendUint(nil, len(instances))
	count := uint32(0)
	for _, instance := range instances {
		list = append(list, 0, 0, 1, 0) // of module 0, with memory 0 alone
		list = wasmbin.AppendUint(list, len(file.Globals()))
		indexes := map[uint32]uint32{}
		for _, index := range slices.Sorted(maps.Keys(instance.Globals)) {
			globals = appendGlobal(globals, file.Globals()[index], instance.Globals[index])
			indexes[index] = count
			count++
		}
		for index := range uint32(len(file.Globals())) {
			slot, captured := indexes[index]
			if !captured {
				slot = notCaptured
			}
			list = wasmbin.AppendUint(list, slot)
		}
	}
	return append(wasmbin.AppendUint(nil, count), globals...), list
}

func appendGlobal(b []byte, global wasmbin.Global, bits uint64) []byte {
	b = append(b, byte(global.Type), 0)
	if global.Mutable {
		b[len(b)-1] = 1
	}
	switch global.Type {
	case wasmbin.I32:
		b = wasmbin.AppendInt(append(b, wasmbin.OpI32Const), int64(int32(bits)))
	case wasmbin.I64:
		b = wasmbin.AppendInt(append(b, wasmbin.OpI64Const), int64(bits))
	case wasmbin.F32:
		b = binary.LittleEndian.AppendUint32(append(b, wasmbin.OpF32Const), uint32(bits))
	case wasmbin.F64:
		b = binary.LittleEndian.AppendUint64(append(b, wasmbin.OpF64Const), bits)
	}
	return append(b, wasmbin.OpEnd)
}

func encodeStack(instance wasm.Instance, index int) []byte {
	b := wasmbin.AppendUint(wasmbin.AppendName([]byte{0}, instance.Name), len(instance.Frames))
	for _, frame := range instance.Frames {
		b = wasmbin.AppendUint(append(b, 0), index)
		b = wasmbin.AppendUint(wasmbin.AppendUint(b, frame.Function), frame.Offset)
		b = append(b, 0, 0) // no locals and no operands
	}
	return b
}

func encodeNotes(file *wasmfile.File, instances []wasm.Instance) []byte {
	b := wasmbin.AppendUint(wasmbin.AppendName([]byte{0}, file.Fingerprint()), len(instances))
	for _, instance := range instances {
		b = wasmbin.AppendUint(b, instance.ID)
		b = wasmbin.AppendName(wasmbin.AppendName(b, string(instance.Absent)), instance.Note)
	}
	return b
}

func encodeMemory(limits wasmbin.Limits, size uint64) []byte {
	pages := size / wasmbin.PageSize
	if !limits.Shared {
		return wasmbin.AppendUint([]byte{1, 0}, pages)
	}
	b := wasmbin.AppendUint([]byte{1, wasmbin.HasMax | wasmbin.IsShared}, pages)
	return wasmbin.AppendUint(b, max(pages, uint64(limits.Max)))
}

// writeData writes head, and then the data section without runs of zeros. The section starts
// with its size and its count of segments, which are filled in last.
func writeData(w io.WriteSeeker, head []byte, memory wasm.Memory, mon *monitor.Monitor) error {
	const readSize, padded = 1 << 20, 5
	defer mon.EndProgress()
	if _, err := w.Write(append(head, make([]byte, 2*padded)...)); err != nil {
		return err
	}
	size, count := uint64(padded), uint64(0)
	buffer := make([]byte, readSize)
	for at := uint64(0); at < memory.Size(); at += readSize {
		chunk := buffer[:min(readSize, memory.Size()-at)]
		if err := mon.Progress("dumping", at, memory.Size()); err != nil {
			return err
		}
		if err := memory.ReadMemory(at, chunk); err != nil {
			return err
		}
		segments, n := encodeSegments(at, chunk)
		size, count = size+uint64(len(segments)), count+n
		if size > math.MaxUint32 {
			return fault.Unsupported.Errorf("the memory is too full for the format, whose sections hold 4 GiB")
		}
		if _, err := w.Write(segments); err != nil {
			return err
		}
	}
	if _, err := w.Seek(int64(len(head)), io.SeekStart); err != nil {
		return err
	}
	var sizes []byte
	for _, n := range []uint64{size, count} {
		sizes = append(sizes, byte(n)|0x80, byte(n>>7)|0x80, byte(n>>14)|0x80, byte(n>>21)|0x80, byte(n>>28))
	}
	_, err := w.Write(sizes)
	return err
}

// encodeSegments makes one segment a page, which stays within the count that validators accept.
func encodeSegments(address uint64, data []byte) (b []byte, count uint64) {
	for page := range slices.Chunk(data, wasmbin.PageSize) {
		rest := bytes.TrimLeft(page, "\x00")
		if content := bytes.TrimRight(rest, "\x00"); len(content) > 0 {
			start := address + uint64(len(page)-len(rest))
			b = append(wasmbin.AppendInt(append(b, 0, wasmbin.OpI32Const), int64(int32(start))), wasmbin.OpEnd)
			b = append(wasmbin.AppendUint(b, len(content)), content...)
			count++
		}
		address += wasmbin.PageSize
	}
	return b, count
}
