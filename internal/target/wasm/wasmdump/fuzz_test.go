package wasmdump

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/wasm"
)

const samples = "../../../test/e2e/wasm/testdata/"

func sampleModule(t testing.TB) *wasmfile.File {
	file, err := wasmfile.Open(samples+"sample.wasm", wasmfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// dumpOf returns the dump of a memory with one thread.
func dumpOf(t testing.TB, file *wasmfile.File, m *memory) []byte {
	out, err := os.Create(filepath.Join(t.TempDir(), "dump"))
	if err != nil {
		t.Fatal(err)
	}
	thread := wasm.Instance{Globals: map[uint32]uint64{file.TLSBase: 0x80000010}, Frames: []wasm.Frame{{Function: 3}}}
	thread.ID = 1
	err = Write(out, file, wasm.Snapshot{Memory: m, Instances: []wasm.Instance{thread}}, nil)
	data, readErr := os.ReadFile(out.Name())
	if err := errors.Join(err, readErr, out.Close()); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestMemorySurvivesADump(t *testing.T) {
	file, random := sampleModule(t), rand.New(rand.NewPCG(1, 2))
	want := make([]byte, 3<<20)
	for range 60 {
		want[random.IntN(len(want))] = byte(1 + random.IntN(255))
	}
	p, err := load(dumpOf(t, file, &memory{uint64(len(want)), []piece{{0, want}}}), file, wasm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for range 50 {
		start := random.IntN(len(want))
		got := bytes.Repeat([]byte{0xff}, random.IntN(len(want)-start))
		if err := p.ReadMemory(uint64(start), got); err != nil || !bytes.HasPrefix(want[start:], got) {
			t.Fatalf("%d bytes at %#x differ: %v", len(got), start, err)
		}
	}
	if base, err := p.Block(1, nil, nil); base != 0x80000010 {
		t.Errorf("a base above 2 GiB came back as %#x: %v", base, err)
	}
}

// FuzzDump requires that a dump is refused, or has a thread.
func FuzzDump(f *testing.F) {
	file := sampleModule(f)
	address, constants := file.Constants()
	f.Add(dumpOf(f, file, &memory{2 << 16, []piece{{address, constants}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := load(data, file, wasm.Options{})
		if err != nil {
			return
		}
		threads, _ := p.Threads()
		if len(threads) == 0 {
			t.Error("there is no thread")
		}
		for _, thread := range threads {
			base, _ := p.Block(thread.ID, nil, nil)
			if err := p.ReadMemory(base, make([]byte, 64)); (err == nil) != (base+64 <= p.Size()) {
				t.Errorf("reading at %#x of %#x bytes: %v", base, p.Size(), err)
			}
		}
	})
}
