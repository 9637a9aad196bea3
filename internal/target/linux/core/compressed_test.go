package core

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/test/lab"
)

// compress runs a real tool on a stream, as systemd-coredump does, so no frame knows its size.
func compress(t *testing.T, command string, data []byte) []byte {
	t.Helper()
	path := save(t, data)
	lab.Tool(t, "sh", "-c", `cat "$1" | `+command+` >"$1.packed"`, "sh", path)
	return contents(t, path+".packed")
}

const noisySize = 1 << 20

// noisyCore returns a core of one segment, in which a quarter of the pages start with noise.
func noisyCore(t *testing.T) (image, memory []byte) {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	memory = make([]byte, noisySize)
	noise := rand.NewChaCha8([32]byte{})
	for at := 0; at < noisySize; at += 4 * pageSize {
		_, _ = noise.Read(memory[at : at+500])
	}
	return append(synthetic(t, 1, noisySize), memory...), memory
}

// readPrefix reads page by page until that fails, and checks every byte that it gets.
func readPrefix(t *testing.T, f *File, want []byte) (int, error) {
	t.Helper()
	page := make([]byte, pageSize)
	for at := 0; at < len(want); at += pageSize {
		if err := f.ReadMemory(base+uint64(at), page); err != nil {
			return at, err
		}
		if !bytes.Equal(page, want[at:at+pageSize]) {
			t.Fatalf("wrong bytes at offset %d", at)
		}
	}
	return len(want), nil
}

func TestCompressedCores(t *testing.T) {
	image, memory := noisyCore(t)
	for _, command := range []string{"zstd", "pzstd -q", "gzip", "xz -1", "xz -1 -T2 --block-size=200000", "lz4 -B4", "lz4 -B4 -BD"} {
		t.Run(command, func(t *testing.T) {
			const split = 300001
			frames := slices.Concat(compress(t, command, image[:split]), compress(t, command, image[split:]))
			path := save(t, frames)
			if _, err := readPrefix(t, open(t, path), memory); err != nil || !Is(path) {
				t.Fatalf("got %v, and Is says %v", err, Is(path))
			}
			random := rand.New(rand.NewPCG(3, 4))
			for range 3 {
				cut := len(frames)/2 + random.IntN(len(frames)/3)
				var shown display
				got, err := readPrefix(t, openWith(t, save(t, frames[:cut]), monitor.New(&shown)), memory)
				if !errors.Is(err, ErrTruncated) || got < split-3*pageSize || len(shown.warnings) != 1 {
					t.Errorf("cut at %d of %d: read %d bytes, then %v; warnings %q", cut, len(frames), got, err, shown.warnings)
				}
			}
			for _, cut := range []int{7, 13, 30} {
				if _, err := Open(save(t, frames[:cut]), nil); err == nil {
					t.Errorf("%d bytes open as a core", cut)
				}
			}
		})
	}
}

func TestCompressedKernelCore(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	process := lab.Start(t, victim(t, lab.Native))
	wantVictim(t, open(t, save(t, compress(t, "zstd", contents(t, process.Core(t))))), process.Reports, process.PID)
	left, err := filepath.Glob(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "tlv", "*"))
	if err != nil || len(left) > 0 {
		t.Errorf("the cache holds %v, %v", left, err)
	}
}

func TestUnpackingResumesAfterInterruption(t *testing.T) {
	image, memory := noisyCore(t)
	var shown display
	m := monitor.New(&shown)
	f := openWith(t, save(t, compress(t, "zstd", image)), m)
	ctx, cancel := context.WithCancel(t.Context())
	shown.onProgress = cancel
	restore := m.Watch(ctx)
	if err := f.ReadMemory(base+noisySize-1, make([]byte, 1)); fault.CodeOf(err) != fault.Interrupted {
		t.Errorf("got %v, want an interruption", err)
	}
	restore()
	_, err := readPrefix(t, f, memory)
	must(t, err)
}

func TestBadStreams(t *testing.T) {
	image, _ := noisyCore(t)
	flipped := func(command string) []byte {
		stream := compress(t, command, image)
		for i := range 32 { // one changed distance can still point at zeros
			stream[len(stream)/2+i] ^= 1
		}
		return stream
	}
	for _, c := range []struct {
		stream  []byte
		message string
	}{
		{compress(t, "zstd", append(slices.Clone(image), make([]byte, 4<<20)...)), "more than the"},
		{compress(t, "zstd --zstd=wlog=28", image), "window"},
		{compress(t, "xz --lzma2=preset=0,dict=192MiB", image), "window"},
		{slices.Concat(compress(t, "xz -0", image[:9000]), compress(t, "xz --lzma2=preset=0,dict=192MiB", image[9000:])), "window"},
		{flipped("zstd"), "damaged"},
		{flipped("gzip"), "damaged"},
		{flipped("xz -0"), "damaged"},
		{flipped("lz4"), "damaged"},
		{compress(t, "gzip", []byte("text")), "not an ELF file"},
	} {
		f, err := Open(save(t, c.stream), nil)
		if err == nil {
			err = errors.Join(f.ReadMemory(base+noisySize-1, make([]byte, 1)), f.Close())
		}
		wantMessage(t, err, c.message)
	}
}
