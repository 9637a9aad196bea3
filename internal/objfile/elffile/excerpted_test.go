package elffile

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
)

var hugeContent = sync.OnceValue(func() (content object.Bytes) {
	for n := 0; len(content) < minExcerptedSize; n++ {
		content = fmt.Appendf(content, "%s string %d\x00", strings.Repeat("long", n%50*(1+n%1000/999*100)), n*n)
	}
	return content
})

func eachMethod(t *testing.T, test func(t *testing.T, path string)) {
	for _, method := range []string{"zlib", "zstd"} {
		t.Run(method, func(t *testing.T) { test(t, hugeProgram(t, method)) })
	}
}

func hugeProgram(t *testing.T, method string) string {
	return build(t, lab.Spec{Text: map[string]string{"large": string(hugeContent())}, After: [][]string{
		{"objcopy", "--add-section", largeName + "=large", "$OUT"},
		{"objcopy", "--compress-debug-sections=" + method, "$OUT"},
	}}).Path
}

// readHuge makes the same reads for the same seed, and reports whether any had to inflate.
func readHuge(t *testing.T, path string, c *cache.Cache, seed uint64) (inflated bool) {
	t.Helper()
	f, want := open(t, path, Options{Cache: c}), hugeContent()
	section := must(f.DWARF()).Section(largeName)
	var readers sync.WaitGroup
	for reader := range uint64(2) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, reader))
			for range 15 {
				off := random.Uint64N(want.Size())
				n := random.Uint64N(min(want.Size()-off, 1<<random.IntN(20)))
				text, textErr := section.CString(off)
				data, err := section.Slice(off, n)
				if section.Release(off, n); !bytes.Equal(data, want[off:off+n]) || !bytes.Equal(text, must(want.CString(off))) {
					t.Errorf("%d bytes at %d differ: %v, %v", n, off, err, textErr)
				}
			}
		})
	}
	readers.Wait()
	_ = f.Close()
	if s, ok := section.(*sequential); ok {
		return s.whole.started
	}
	return section.(*seekable).opened
}

func TestOnlyWhatIsReadIsKept(t *testing.T) { eachMethod(t, testOnlyWhatIsReadIsKept) }

func testOnlyWhatIsReadIsKept(t *testing.T, path string) {
	c := cache.New(t.TempDir(), cache.DefaultLimit)
	for i, run := range []struct {
		seed     uint64
		inflates bool
	}{{1, true}, {1, false}, {2, true}, {1, false}, {2, false}} {
		if readHuge(t, path, c, run.seed) != run.inflates {
			t.Errorf("run %d: want inflating to be %v", i, run.inflates)
		}
	}
	var total uint64
	for _, item := range must(c.List()) {
		total += item.Size
	}
	if total > hugeContent().Size()/2 {
		t.Errorf("the cache holds %d bytes", total)
	}
	for _, entry := range must(filepath.Glob(c.Dir() + "/*")) {
		data := must(os.ReadFile(entry))
		for at := 100; at < len(data)/2; at += 1000 {
			data[at]++
		}
		if err := os.WriteFile(entry, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if !readHuge(t, path, c, 1) {
		t.Error("damaged entries were used")
	}
	if readHuge(t, path, c, 1); readHuge(t, path, c, 1) {
		t.Error("damaged entries were not replaced")
	}
}

func TestExcerptsWithoutRoom(t *testing.T) {
	eachMethod(t, func(t *testing.T, path string) {
		for _, c := range []*cache.Cache{nil, cache.New(t.TempDir(), 100<<10)} {
			readHuge(t, path, c, 3)
		}
	})
}

func TestStreamingAndResuming(t *testing.T) { eachMethod(t, testStreamingAndResuming) }

func testStreamingAndResuming(t *testing.T, path string) {
	m, want := monitor.New(new(progressLog)), hugeContent()
	section := must(open(t, path, Options{Monitor: m}).DWARF()).Section(largeName)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	restore := m.Watch(ctx)
	if _, err := section.Slice(0, section.Size()); fault.CodeOf(err) != fault.Interrupted {
		t.Errorf("got %v", err)
	}
	restore()
	for _, off := range []uint64{5 << 20, 0, want.Size() - 1} {
		stream := section.(object.Streamer).Stream(off)
		if got, err := io.ReadAll(stream); errors.Join(err, stream.Close()) != nil || !bytes.Equal(got, want[off:]) {
			t.Errorf("from %d: %d bytes, %v", off, len(got), err)
		}
	}
	if got, err := section.Slice(0, section.Size()); !bytes.Equal(got, want) {
		t.Errorf("the whole differs: %v", err)
	}
}

func TestDamagedExcerptsAreNotKept(t *testing.T) { eachMethod(t, testDamagedExcerptsAreNotKept) }

func testDamagedExcerptsAreNotKept(t *testing.T, path string) {
	good := open(t, path, Options{})
	s, _ := good.Section(largeName)
	damages := map[string]func([]byte){
		"shorter": func(data []byte) { binary.LittleEndian.PutUint64(data[8:], hugeContent().Size()+1) },
		"longer":  func(data []byte) { binary.LittleEndian.PutUint64(data[8:], hugeContent().Size()-1) },
	}
	if must(good.streamOf(s)).method == elf.COMPRESS_ZLIB { // objcopy's zstd frames have no checksum
		damages["checksum"] = func(data []byte) { data[s.Size-1]++ }
	}
	for want, damage := range damages {
		data, c := slices.Clone(good.data), cache.New(t.TempDir(), cache.DefaultLimit)
		damage(data[s.offset:])
		f := open(t, write(t, data), Options{Cache: c})
		section := must(f.DWARF()).Section(largeName)
		_, _ = section.Slice(0, 10) // zstd runs ahead, and may have met the damage already
		_, err := section.Slice(section.Size()-1, 1)
		if _ = f.Close(); !errors.Is(err, fault.Unreadable) || !strings.Contains(err.Error(), want) || len(must(c.List())) != 0 {
			t.Errorf("%s: %v, with %d files cached", want, err, len(must(c.List())))
		}
	}
}

func TestAccessPointsAreExtended(t *testing.T) {
	path, c, want := hugeProgram(t, "zlib"), cache.New(t.TempDir(), cache.DefaultLimit), hugeContent()
	for before := uint64(0); before < want.Size()/2; {
		f, off := open(t, path, Options{Cache: c}), before+2<<20
		section := must(f.DWARF()).Section(largeName).(*seekable)
		if got := must(section.Slice(off, 10)); !bytes.Equal(got, want[off:off+10]) || section.restored != before {
			t.Fatalf("got %q at %d, with access points up to %d of %d", got, off, section.restored, before)
		}
		before = section.spans().Reached()
		_ = f.Close()
	}
}
