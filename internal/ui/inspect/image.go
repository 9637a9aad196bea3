package inspect

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// An image is a file's data as if it were loaded at address 0. The file itself holds zeros
// where the loader will put pointers, and those must not be shown as null.
type image struct {
	file        object.File
	relocations []elffile.Relocation // by address
}

func newImage(file object.File) *image {
	im := &image{file: file}
	if native, ok := file.(*elffile.File); ok {
		im.relocations = slices.AppendSeq(slices.Collect(native.DynamicRelocations()), native.StaticRelocations())
		slices.SortFunc(im.relocations, func(a, b elffile.Relocation) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	return im
}

func (im *image) ReadMemory(addr uint64, buf []byte) error {
	if err := im.file.ReadImage(addr, buf); err != nil {
		return err
	}
	return im.relocate(addr, buf)
}

func (im *image) relocate(addr uint64, buf []byte) error {
	first, _ := slices.BinarySearchFunc(im.relocations, addr, func(r elffile.Relocation, at uint64) int { return cmp.Compare(r.Offset, at) })
	for _, r := range im.relocations[first:] {
		if r.Offset-addr >= uint64(len(buf)) {
			break
		}
		if r.Symbol != "" && !r.Defined {
			return fault.NotReady.Errorf("it holds the address of %s, which another file defines", cxxname.Demangle(r.Symbol))
		}
		copy(buf[r.Offset-addr:], binary.LittleEndian.AppendUint64(nil, r.Value+uint64(r.Addend)))
	}
	return nil
}

func (im *image) symbolize(addr uint64) string {
	if symbol, ok := im.file.Symbols().At(addr); ok && symbol.Value == addr {
		return cxxname.Demangle(symbol.Name)
	}
	return ""
}

// initialBytes returns what each thread's copy of a variable starts with.
func (im *image) initialBytes(v *debuginfo.Variable) ([]byte, error) {
	if v.Size > value.MaxBytes {
		return nil, fault.Unsupported.Errorf("it is larger than %d bytes", value.MaxBytes)
	}
	data := make([]byte, v.Size)
	switch block := im.file.TLS(); {
	case v.Storage == debuginfo.Unavailable:
		return nil, v.Reason
	case v.Storage == debuginfo.Emulated:
		return data, debuginfo.ReadTemplate(im, v.Offset, data)
	case block == nil || block.ImageUnknown:
		return nil, fault.MissingFile.Errorf("a debug file does not hold initial values; inspect the program itself")
	case v.Offset < uint64(len(block.Image)):
		return data, im.relocate(block.Addr+v.Offset, data[:copy(data, block.Image[v.Offset:])])
	default:
		return data, nil
	}
}
