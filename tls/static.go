package tls

import "debug/elf"

// placeExecutable needs no C library: the linker has built this offset into the code.
func (r *Runtime) placeExecutable(segment elf.ProgHeader) Placement {
	align := max(segment.Align, 1)
	if segment.Vaddr%align != 0 && r.debug == 0 {
		// Only a linker script starts the segment off its alignment. Loaders honor that
		// skew, but glibc in a static program does not, so ask the DTV.
		return Placement{ModuleID: 1}
	}
	offset := r.abi.ExecutableOffset(segment.Vaddr, segment.Memsz, align)
	return Placement{ModuleID: 1, Static: true, Offset: int64(offset)}
}
