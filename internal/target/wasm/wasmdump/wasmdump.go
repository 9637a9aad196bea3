// Package wasmdump reads and writes WebAssembly coredumps, and reads raw images of a memory.
package wasmdump

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/wasm"
)

type process struct {
	*wasm.Guest
	wasm.Memory
	mapping []byte
}

func (p *process) Close() error { return unix.Munmap(p.mapping) }

// Open opens a coredump or a memory image of a module.
func Open(path string, file *wasmfile.File, options wasm.Options) (*backend.Target, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	p, err := load(data, file, options)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), unix.Munmap(data))
	}
	return &backend.Target{Process: p, Loader: p, Calls: p}, nil
}

// Is reports whether a file is a WebAssembly coredump.
func Is(path string) bool {
	data, err := mapFile(path)
	if err != nil {
		return false
	}
	sections, _ := wasmbin.Sections(data) // a damaged file has none
	return unix.Munmap(data) == nil && isCoredump(sections)
}

func isCoredump(sections []wasmbin.Section) bool {
	return slices.ContainsFunc(sections, func(s wasmbin.Section) bool { return s.Name == coreSection })
}

func mapFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.MissingFile.Errorf("%w", err)
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, fault.Unreadable.Errorf("%s is empty, or not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
}

func load(data []byte, file *wasmfile.File, options wasm.Options) (*process, error) {
	read := readImage
	if bytes.HasPrefix(data, []byte(wasmbin.Magic)) {
		read = readCoredump
	}
	snapshot, trusted, err := read(data, file)
	if err != nil {
		return nil, err
	}
	if !trusted && !file.PIC() && !holdsConstants(snapshot.Memory, file) {
		return nil, errOtherModule(file, "the memory lacks that module's read-only data")
	}
	guest := wasm.New(file, options)
	if err := guest.Update(snapshot); err != nil {
		return nil, err
	}
	if !guest.HasBias() {
		return nil, fault.Unsupported.Errorf("it does not record __memory_base, which a position-independent module "+
			"such as %s needs; use tlv's `dump` command", file.Path())
	}
	return &process{Guest: guest, Memory: snapshot.Memory, mapping: data}, nil
}

// readCoredump also reports whether the dump proves that it is of this module.
func readCoredump(data []byte, file *wasmfile.File) (wasm.Snapshot, bool, error) {
	sections, err := wasmbin.Sections(data)
	if err != nil {
		return wasm.Snapshot{}, false, err
	}
	if !isCoredump(sections) {
		return wasm.Snapshot{}, false, fault.Syntax.Errorf("it is a module, not a coredump; run `tlv core MODULE DUMP`")
	}
	// The writer that leaves out the data also writes other sections wrongly.
	if !slices.ContainsFunc(sections, func(s wasmbin.Section) bool { return s.ID == wasmbin.DataSection }) {
		return wasm.Snapshot{}, false, errNoMemory
	}
	dump, err := parseCoredump(sections)
	if err != nil {
		return wasm.Snapshot{}, false, err
	}
	snapshot, err := dump.snapshot(file)
	return snapshot, dump.fingerprint != "", err
}

func readImage(data []byte, _ *wasmfile.File) (wasm.Snapshot, bool, error) {
	size := uint64(len(data))
	switch {
	case bytes.HasPrefix(data, []byte("\x7fELF")):
		return wasm.Snapshot{}, false, fault.Unsupported.Errorf("it is an ELF file; a WebAssembly module needs a wasm coredump, or a raw image of its memory")
	case size%wasmbin.PageSize != 0 || size > maxMemory:
		return wasm.Snapshot{}, false, fault.Unreadable.Errorf("it is neither a wasm coredump nor an image of a memory, which is whole pages of 64 KiB")
	}
	return wasm.Snapshot{Memory: &memory{size, []piece{{0, data}}}, Partial: true}, false, nil
}

// holdsConstants compares a memory with the module's read-only data. Nothing protects that,
// and a crash may have overwritten some, so only a memory that lacks much of it fails.
func holdsConstants(memory wasm.Memory, file *wasmfile.File) bool {
	address, want := file.Constants()
	got := make([]byte, len(want))
	if memory.ReadMemory(address, got) != nil {
		return false
	}
	nonzero, different := 0, 0
	for i, b := range want {
		if b != 0 {
			nonzero++
			if got[i] != b {
				different++
			}
		}
	}
	return 4*different <= nonzero
}
