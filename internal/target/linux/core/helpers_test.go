package core

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/test/lab"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func victim(t *testing.T, a lab.Arch, flags ...string) *lab.Program {
	t.Helper()
	return lab.Build(t, lab.Spec{Sources: []string{"victim.c"}, Arch: a, LinkFlags: flags})
}

// display records what a monitor is told.
type display struct {
	warnings   []string
	onProgress func()
}

func (d *display) Progress(string, uint64, uint64) {
	if d.onProgress != nil {
		d.onProgress()
	}
}
func (d *display) EndProgress()        {}
func (d *display) Warn(message string) { d.warnings = append(d.warnings, message) }

func openWith(t testing.TB, path string, m *monitor.Monitor) *File {
	t.Helper()
	f, err := Open(path, m)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func open(t testing.TB, path string) *File {
	t.Helper()
	return openWith(t, path, nil)
}

func save(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func dumpTo(t testing.TB, process backend.Linux, options Options) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "dump"))
	must(t, err)
	must(t, errors.Join(Write(file, process, options), file.Close()))
	return file.Name()
}

func diskUse(t testing.TB, path string) int64 {
	t.Helper()
	var info syscall.Stat_t
	must(t, syscall.Stat(path, &info))
	return info.Blocks * 512
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func wantWord(t testing.TB, memory backend.Memory, addr uint64, want int64) {
	t.Helper()
	var word [8]byte
	if err := memory.ReadMemory(addr, word[:]); err != nil || int64(le.Uint64(word[:])) != want {
		t.Errorf("at %#x: got %d, %v; want %d", addr, le.Uint64(word[:]), err, want)
	}
}

func wantValues(t *testing.T, memory backend.Memory, reports lab.Reports, names ...string) {
	t.Helper()
	for _, name := range names {
		if len(reports.Named(name)) == 0 {
			t.Fatalf("the fixture did not report %s", name)
		}
		for _, r := range reports.Named(name) {
			wantWord(t, memory, r.Address, r.Int(t))
		}
	}
}

func wantAbsent(t testing.TB, memory backend.Memory, addr uint64, reason error) {
	t.Helper()
	if err := memory.ReadMemory(addr, make([]byte, 8)); !errors.Is(err, reason) || fault.CodeOf(err) != fault.Unreadable {
		t.Errorf("at %#x: got %v, want %v", addr, err, reason)
	}
}

func wantMessage(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, part)
	}
}

func mappingOf(t testing.TB, process backend.Linux, addr uint64) backend.Mapping {
	t.Helper()
	mappings, err := process.Mappings()
	must(t, err)
	for _, m := range mappings {
		if m.Start <= addr && addr < m.End {
			return m
		}
	}
	t.Fatalf("no mapping holds %#x", addr)
	return backend.Mapping{}
}

// synthetic returns the headers and notes of a one-thread core, padded to where the
// contents of its count segments start. Segment i is at base+2*i*size.
func synthetic(t testing.TB, count int, size uint64) []byte {
	t.Helper()
	notes := appendThread(nil, thread{
		Thread: backend.Thread{ID: 1}, registers: machine.Registers{Arch: machine.ARM64, Words: make([]uint64, len(machine.ARM64.Registers))},
	})
	notesAt := uint64(headerSize + (count+1)*programHeaderSize)
	dataAt := roundUp(notesAt+uint64(len(notes)), pageSize)
	segments := []segment{{kind: elf.PT_NOTE, offset: notesAt, fileSize: uint64(len(notes))}}
	for i := range uint64(count) {
		start := base + 2*i*size
		segments = append(segments, segment{elf.PT_LOAD, elf.PF_R, start, start + size, dataAt + i*size, size})
	}
	header, table, err := encodeHeaders(machine.ARM64, segments, headerSize)
	must(t, err)
	if len(segments) >= manySegments {
		le.PutUint64(header[40:], dataAt+uint64(count)*size) // the kernel puts the section header last
	}
	image := make([]byte, dataAt)
	copy(image, header)
	copy(image[headerSize:], table)
	copy(image[notesAt:], notes)
	return image
}

const base = 0x10000000
