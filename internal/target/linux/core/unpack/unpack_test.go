package unpack

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const size, mark = 32 << 20, "not zero"

// openMostlyZeros opens contents that have a mark at the start of every eighth of them.
func openMostlyZeros(t *testing.T) *File {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	part := make([]byte, size/8)
	copy(part, mark)
	path := filepath.Join(t.TempDir(), "packed")
	if err := os.WriteFile(path, bytes.Repeat(zstd.EncodeTo(nil, part), 8), 0o600); err != nil {
		t.Fatal(err)
	}
	packed, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	f, err := Open(packed, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func wantAt(t *testing.T, f *File, offset int64, want string) {
	t.Helper()
	got := bytes.Repeat([]byte{0xff}, len(want))
	if _, err := f.ReadAt(got, offset); err != nil || string(got) != want {
		t.Errorf("at %d: got %q, %v; want %q", offset, got, err, want)
	}
}

func TestUnpacksLazilyAndSparsely(t *testing.T) {
	f := openMostlyZeros(t)
	wantAt(t, f, size/8, mark)
	if f.size > size/8+chunkSize {
		t.Errorf("unpacked %d bytes to read at %d", f.size, size/8)
	}
	wantAt(t, f, size-2, "\x00\x00")
	wantAt(t, f, 0, mark)
	var info syscall.Stat_t
	if err := syscall.Fstat(int(f.copy.(*os.File).Fd()), &info); err != nil {
		t.Fatal(err)
	}
	if info.Blocks*512 > 1<<20 || info.Nlink != 0 || info.Mode&0o077 != 0 {
		t.Errorf("the copy has %d blocks, %d names and mode %o", info.Blocks, info.Nlink, info.Mode)
	}
}

type fullDisk struct{ storage }

func (fullDisk) WriteAt([]byte, int64) (int, error) { return 0, syscall.ENOSPC }

func TestCarriesOnAfterAFullDisk(t *testing.T) {
	f := openMostlyZeros(t)
	roomy := f.copy
	f.copy = fullDisk{roomy}
	if _, err := f.ReadAt(make([]byte, 1), 0); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), f.folder) {
		t.Errorf("got %v", err)
	}
	f.copy = roomy
	wantAt(t, f, 0, mark)
	wantAt(t, f, size/8, mark)
}

func FuzzPeek(f *testing.F) {
	for _, format := range formats {
		f.Add([]byte(format.magic + strings.Repeat("\x02\x00\x21\x01", 8)))
	}
	f.Add(zstd.EncodeTo(nil, []byte(mark)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		long, short := make([]byte, 8), make([]byte, 4)
		if Peek(bytes.NewReader(stream), long) == nil && Peek(bytes.NewReader(stream), short) == nil && !bytes.HasPrefix(long, short) {
			t.Errorf("the stream starts with both %q and %q", long, short)
		}
	})
}
