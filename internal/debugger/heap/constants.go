package heap

import (
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
)

// filePieces covers the pages of modules that are still as in their files. A core leaves those
// out, and reading them from a process would make it load them.
func (h *Heap) filePieces(populated ranges, withCode bool) (pieces []piece) {
	for _, mapping := range h.mappings {
		m := h.ModuleAt(mapping.Start)
		if m == nil || mapping.Path == "" || !mapping.Read || mapping.Exec && !withCode {
			continue
		}
		like := piece{source: h.Target, optional: true}
		if h.Target.Pauser != nil {
			file, err := m.Open()
			if err != nil {
				continue
			}
			like.source = image{file, m.Bias}
		}
		like.source = padded{like.source}
		pieces = append(pieces, cut(ranges{region(mapping.Start, mapping.End)}.subtract(populated.within(mapping.Start, mapping.End)), like)...)
	}
	return pieces
}

// image is a module's memory as its file has it.
type image struct {
	file object.File
	bias uint64
}

func (i image) ReadMemory(addr uint64, buf []byte) error { return i.file.ReadImage(addr-i.bias, buf) }

// padded reads zeros where its memory has nothing. A segment seldom starts or ends with its mapping.
type padded struct{ backend.Memory }

func (p padded) ReadMemory(addr uint64, buf []byte) error {
	const pageSize = 4096
	if p.Memory.ReadMemory(addr, buf) == nil {
		return nil
	}
	clear(buf)
	half := len(buf) / 2
	if len(buf) > pageSize || half > 0 && p.hasEitherEnd(addr, len(buf)) {
		_, _ = p.ReadMemory(addr, buf[:half]), p.ReadMemory(addr+uint64(half), buf[half:]) // neither fails
	}
	return nil
}

func (p padded) hasEitherEnd(addr uint64, size int) bool {
	var one [1]byte
	return p.Memory.ReadMemory(addr, one[:]) == nil || p.Memory.ReadMemory(addr+uint64(size-1), one[:]) == nil
}
