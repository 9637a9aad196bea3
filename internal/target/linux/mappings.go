package linux

import (
	"debug/elf"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// maxMappingsPerImage is how far back an ELF header is looked for.
const maxMappingsPerImage = 32

// addressSpace is a process's mappings, in ascending order.
type addressSpace []backend.Mapping

// index returns the position of the mapping that holds addr, or -1.
func (s addressSpace) index(addr uint64) int {
	i := sort.Search(len(s), func(i int) bool { return s[i].End > addr })
	if i == len(s) || s[i].Start > addr {
		return -1
	}
	return i
}

// at returns the mapping that holds addr, or an empty one.
func (s addressSpace) at(addr uint64) backend.Mapping {
	if i := s.index(addr); i >= 0 {
		return s[i]
	}
	return backend.Mapping{}
}

// imageAround looks back from addr for an image that matches, and returns nil if memory shows
// none. The nearest header will not do: a small file's first page is mapped once per segment.
func (s addressSpace) imageAround(memory backend.Memory, addr uint64, matches func(*loaded.Image) bool) *loaded.Image {
	last := s.index(addr)
	for i := last; i >= 0 && last-i < maxMappingsPerImage; i-- {
		if s[i].Offset != 0 || s[i].Path != s[last].Path {
			continue
		}
		if image, err := loaded.At(memory, s[i].Start); err == nil && matches(image) {
			return image
		}
	}
	return nil
}

// headerWithEntry looks back from a program's entry point for its first page, and returns nil if memory lacks that.
func (s addressSpace) headerWithEntry(memory backend.Memory, entry uint64) *loaded.Header {
	last := s.index(entry)
	for i := last; i >= 0 && last-i < maxMappingsPerImage; i-- {
		if s[i].Offset != 0 || s[i].Path != s[last].Path {
			continue
		}
		if header, err := loaded.ReadHeader(memory, s[i].Start); err == nil && (header.Entry == entry || s[i].Start+header.Entry == entry) {
			return header
		}
	}
	return nil
}

// overlapping returns the mappings that hold any of a range.
func (s addressSpace) overlapping(start, end uint64) addressSpace {
	s = s[sort.Search(len(s), func(i int) bool { return s[i].End > start }):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].Start >= end })]
}

// images returns the ELF files that are loaded to be run, and not merely mapped as data.
func (s addressSpace) images(memory backend.Memory) (images []*loaded.Image) {
	var end uint64
	for _, mapping := range s {
		if mapping.Start < end || mapping.Offset != 0 || mapping.Path == "" || mapping.Shared {
			continue
		}
		image, err := loaded.At(memory, mapping.Start)
		if err == nil && slices.ContainsFunc(image.Headers, func(h elf.ProgHeader) bool {
			code := s.at(image.Bias + h.Vaddr)
			return h.Type == elf.PT_LOAD && h.Flags&elf.PF_X != 0 && code.Exec && code.Path == mapping.Path &&
				code.Offset+(image.Bias+h.Vaddr-code.Start) == h.Off
		}) {
			images = append(images, image)
			_, end = image.Extent()
		}
	}
	return images
}

// fileExtent returns the run of mappings around addr that come from one file.
func (s addressSpace) fileExtent(addr uint64) (start, end uint64) {
	i := s.index(addr)
	if i < 0 {
		return 0, 0
	}
	first, last := i, i
	for s[i].Path != "" && first > 0 && s[first-1].Path == s[i].Path {
		first--
	}
	for s[i].Path != "" && last+1 < len(s) && s[last+1].Path == s[i].Path {
		last++
	}
	return s[first].Start, s[last].End
}

// stackAbove returns up to limit bytes of the stack that is in use, with the red zone below sp.
func (s addressSpace) stackAbove(sp, limit uint64) backend.Region {
	const redZone = 128
	stack := s.at(sp)
	start := min(max(sp&^15-redZone, stack.Start), stack.End)
	return backend.Region{Start: start, End: start + min(stack.End-start, limit)}
}
