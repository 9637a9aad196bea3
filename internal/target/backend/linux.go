package backend

// Linux is a native process, live or in a core, as the kernel sees it. Package linux
// adds modules and TLS to make a Target of it.
type Linux interface {
	Process
	RegisterReader
	PID() int
	// PointerRegister returns a thread's TPIDR_EL0 or fs_base. A core that did not
	// record it gives 0.
	PointerRegister(tid int) (uint64, error)
	// InnerID returns a thread's id in its own PID namespace, which is what libc stores.
	InnerID(tid int) int
	// Auxv returns the auxiliary vector, by AT_ number.
	Auxv() (map[uint64]uint64, error)
	// Mappings lists the address space in ascending order.
	Mappings() ([]Mapping, error)
	// Epoch changes whenever memory may have changed. While the process runs, it changes
	// on every call.
	Epoch() uint64
}

// Mapping is one range of a native address space.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file
	Path       string // without " (deleted)"; empty if anonymous or not recorded
	Deleted    bool
	// Handle is a path on this host that opens the exact file that is mapped, such as
	// /proc/PID/map_files/RANGE. It is empty in a core.
	Handle string

	Read, Write, Exec, Shared bool
	// Present is the number of bytes from Start that the back end can read.
	Present uint64
}
