package pages

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/target/backend"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The test reads its own memory, and keeps a plain copy of what it has written.
func TestRandomPagesOfEveryKind(t *testing.T) {
	const count = 3000
	size := count * int(pageSize)
	mem, err := os.Open("/proc/self/mem")
	check(t, err)
	defer mem.Close()
	for name, flags := range map[string]int{"anonymous": unix.MAP_PRIVATE | unix.MAP_ANON, "shared": unix.MAP_SHARED, "private": unix.MAP_PRIVATE} {
		file, err := unix.MemfdCreate(name, 0)
		check(t, err)
		check(t, unix.Ftruncate(file, int64(size)))
		memory, err := unix.Mmap(file, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
		check(t, err)
		_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // it fails on a kernel that has none
		start := uint64(uintptr(unsafe.Pointer(&memory[0])))
		random, want := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
		var written []backend.Region
		for page := range uint64(count) {
			at := page*pageSize + random.Uint64N(pageSize)
			switch way := random.IntN(6); {
			case way == 0:
				memory[at] = 1
			case way == 1 && name != "anonymous":
				_, err := unix.Pwrite(file, []byte{1}, int64(at))
				check(t, err)
			default:
				continue
			}
			want[at], written = 1, extend(written, start+page*pageSize, start+(page+1)*pageSize)
		}

		r := NewReader(os.Getpid(), os.Getpid, mem)
		m := backend.Mapping{Start: start, End: start + uint64(size)}
		for range 100 {
			from := random.IntN(size)
			got := bytes.Repeat([]byte{9}, min(size-from, 20*int(pageSize)+random.IntN(100)))
			r.faulted = allowance
			if _, err := r.Read(start+uint64(from), got); err != nil || !bytes.Equal(got, want[from:from+len(got)]) {
				t.Fatalf("%s: wrong bytes from offset %d: %v", name, from, err)
			}
		}
		if got, err := r.Populated(t.Context(), m); err != nil || !slices.Equal(got, written) {
			t.Errorf("%s: %d ranges are populated, want %d: %v", name, len(got), len(written), err)
		}
		if got, err := r.pagemap.walk(t.Context(), m.Start, m.End, false, math.MaxUint64); name == "anonymous" && !slices.Equal(got, written) {
			t.Errorf("the walk finds %d ranges, want %d: %v", len(got), len(written), err)
		}
		r.Close()
		check(t, unix.Munmap(memory))
		check(t, unix.Close(file))
	}
}
