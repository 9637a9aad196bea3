package machine

// TLS describes the thread-local storage ABI, and what compilers do with it.
type TLS struct {
	// Variant1 puts the blocks above the thread pointer and struct pthread below it. Variant II is the reverse.
	Variant1 bool
	TCBSize  uint64 // the part of the thread control block that the ABI fixes

	DescriptorDialect string // the value of -mtls-dialect for TLSDESC
	SectionAnchors    bool   // gcc reaches several variables from one address
	// LocationFlags is what clang needs to give thread-locals a DWARF location, if compilers omit it.
	LocationFlags string
}

// ExecutableOffset returns the distance from the thread pointer to the executable's block,
// which is congruent to its segment's address modulo the alignment.
func (t TLS) ExecutableOffset(addr, size, align uint64) uint64 {
	if t.Variant1 {
		return t.TCBSize + (addr-t.TCBSize)%max(align, 1)
	}
	return -(size + (-addr-size)%max(align, 1))
}

// Model is a TLS access model. In a linked file it is what the linker left, which may be
// cheaper than what the compiler chose.
type Model string

// The models. The dynamic ones call __tls_get_addr.
const (
	LocalExec      Model = "local-exec"
	InitialExec    Model = "initial-exec"
	Descriptor     Model = "TLSDESC"
	LocalDynamic   Model = "local-dynamic"
	GeneralDynamic Model = "general-dynamic"
	Emulated       Model = "emulated"
)

// Relocations gives relocation types by role.
type Relocations struct {
	Absolute, GlobalData, Relative, JumpSlot uint32
	// Dynamic and Static give the model that each TLS relocation implies.
	Dynamic, Static map[uint32]Model
	// Widths gives the bytes that a relocation of a debug section sets to symbol + addend.
	Widths map[uint32]uint64
	// PCBias gives the length of an operand that counts from its own end, which the addend allows for.
	PCBias map[uint32]int64
}

// byNumber converts the keys of a table from one of debug/elf's relocation types.
func byNumber[R ~int, V any](table map[R]V) map[uint32]V {
	converted := make(map[uint32]V, len(table))
	for relocation, v := range table {
		converted[uint32(relocation)] = v
	}
	return converted
}
