package tls

import "debug/elf"

// controlBlockSize is the gap that aarch64 leaves between the thread pointer and the first block.
const controlBlockSize = 16

// placeExecutable needs no C library: the linker has built this offset into the code.
func (r *Runtime) placeExecutable(segment elf.ProgHeader) Placement {
	align := max(segment.Align, 1)
	if segment.Vaddr%align != 0 && r.debug == 0 {
		// Only a linker script starts the segment off its alignment. Loaders honour that
		// skew, but glibc in a static program does not, so ask the DTV.
		return Placement{ModuleID: 1}
	}
	// The block must be congruent to the segment's address, modulo the alignment.
	offset := -(segment.Memsz + (-segment.Vaddr-segment.Memsz)%align)
	if r.blocksFollowPointer() {
		offset = controlBlockSize + (segment.Vaddr-controlBlockSize)%align
	}
	return Placement{ModuleID: 1, Static: true, Offset: int64(offset)}
}
