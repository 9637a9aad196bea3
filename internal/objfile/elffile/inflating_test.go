package elffile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
)

const largeName = ".debug_large"

// largeContent is numbered strings over several steps of the inflater.
var largeContent = sync.OnceValue(func() []byte {
	var content []byte
	for n := 0; len(content) < 3*inflateStep+1234; n++ {
		content = fmt.Appendf(content, "string number %d\x00", n*n)
	}
	return content
})

// compressed returns a program with largeContent as a section that objcopy has compressed.
func compressed(t testing.TB, method string) string {
	return build(t, lab.Spec{Text: map[string]string{"large": string(largeContent())}, After: [][]string{
		{"objcopy", "--add-section", largeName + "=large", "$OUT"},
		{"objcopy", "--compress-debug-sections=" + method, "$OUT"},
	}}).Path
}

func large(t testing.TB, path string, options Options) (*File, *inflating) {
	f := open(t, path, options)
	return f, must(f.DWARF()).Section(largeName).(*inflating)
}

// checkReads compares seeded reads from several goroutines, and then the whole, with largeContent.
func checkReads(t *testing.T, section object.Section) {
	t.Helper()
	want := object.Bytes(largeContent())
	var readers sync.WaitGroup
	for seed := range uint64(3) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 200 {
				off := random.Uint64N(want.Size())
				n := random.Uint64N(min(want.Size()-off, 100_000))
				text, textErr := section.CString(off)
				data, err := section.Slice(off, n)
				section.Release(off, n)
				if err != nil || textErr != nil || !bytes.Equal(data, want[off:off+n]) || !bytes.Equal(text, must(want.CString(off))) {
					t.Errorf("%d bytes at %d differ: %v, %v", n, off, err, textErr)
					return
				}
			}
		})
	}
	readers.Wait()
	if got, err := section.Slice(0, section.Size()); !bytes.Equal(got, want) {
		t.Errorf("the whole differs: %v", err)
	}
	if _, err := section.Slice(want.Size(), 1); !errors.Is(err, fault.Unreadable) {
		t.Errorf("reading past the end: %v", err)
	}
}

func TestInflateColdThenWarm(t *testing.T) {
	for _, method := range []string{"zlib", "zlib-gnu", "zstd"} {
		options := Options{Cache: cache.New(t.TempDir(), cache.DefaultLimit)}
		plain := must(open(t, build(t, lab.Spec{}).Path, Options{}).DWARF())
		for _, cold := range []bool{true, false} {
			f, section := large(t, compressed(t, method), options)
			checkReads(t, section)
			if section.started != cold {
				t.Errorf("%s: cold %v, yet inflated %v", method, cold, section.started)
			}
			if !bytes.Equal(contents(must(f.DWARF()), ".debug_abbrev"), contents(plain, ".debug_abbrev")) {
				t.Errorf("%s: a small section differs", method)
			}
		}
		if items := must(options.Cache.List()); len(items) != 1 || items[0].Name != largeName {
			t.Errorf("%s: only the large section belongs in the cache: %+v", method, items)
		}
	}
}

func TestQuietStopsRunningAheadUntilTheNextRead(t *testing.T) {
	mon := monitor.New(new(progressLog))
	_, section := large(t, compressed(t, "zlib"), Options{Monitor: mon})
	must(section.Slice(0, 1))
	if mon.StopBackground(); section.goal != 0 {
		t.Errorf("the inflater still aims for %d bytes", section.goal)
	}
	checkReads(t, section)
}

func TestInflateWithoutRoom(t *testing.T) {
	for _, c := range []*cache.Cache{nil, cache.New(filepath.Join(write(t, nil), "below a file"), 1<<30), cache.New(t.TempDir(), 2*inflateStep)} {
		_, section := large(t, compressed(t, "zlib"), Options{Cache: c})
		checkReads(t, section)
	}
}

// inflateOneStep runs the inflater with a goal that stops it early.
func inflateOneStep(s *inflating) {
	s.mu.Lock()
	s.started, s.goal = true, 1
	changed := s.changed
	s.mu.Unlock()
	go s.run()
	<-changed
}

func TestCloseKeepsAPrefix(t *testing.T) {
	path, options := compressed(t, "zlib"), Options{Cache: cache.New(t.TempDir(), cache.DefaultLimit)}
	first, section := large(t, path, options)
	slower, slowerSection := large(t, path, options)
	inflateOneStep(section)
	inflateOneStep(slowerSection)
	_ = first.Close()

	_, section = large(t, path, options)
	if got := must(section.Slice(0, inflateStep)); section.started || !bytes.Equal(got, largeContent()[:inflateStep]) {
		t.Error("the prefix is not served from the cache")
	}
	if got := must(section.CString(inflateStep - 1)); len(got) < 2 || !section.started {
		t.Errorf("a string across the prefix's end is %q", got)
	}
	checkReads(t, section)

	_ = slower.Close()
	_, section = large(t, path, options)
	if checkReads(t, section); section.started {
		t.Error("the extended entry was not kept")
	}
}

func TestDamagedEntryIsInflatedAgain(t *testing.T) {
	path, options := compressed(t, "zlib"), Options{Cache: cache.New(t.TempDir(), cache.DefaultLimit)}
	_, section := large(t, path, options)
	checkReads(t, section)
	entry := must(filepath.Glob(options.Cache.Dir() + "/*"))[0]
	data := must(os.ReadFile(entry))
	data[len(data)/2]++
	if err := os.WriteFile(entry, data, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, damaged := range []bool{true, false} {
		_, section = large(t, path, options)
		if checkReads(t, section); section.started != damaged {
			t.Errorf("damaged %v, yet inflated %v", damaged, section.started)
		}
	}
}

func TestFilesWithOneBuildIDShareNothing(t *testing.T) {
	options := Options{Cache: cache.New(t.TempDir(), cache.DefaultLimit)}
	original := open(t, compressed(t, "zlib"), options)
	must(original.DWARF()).Store().Save("index", []byte("derived"))
	if must(open(t, original.Path(), options).DWARF()).Store().Load("index") == nil {
		t.Error("the same file does not find its index")
	}
	recompressed := filepath.Join(t.TempDir(), "recompressed")
	lab.Tool(t, "objcopy", "--compress-debug-sections=zstd", original.Path(), recompressed)
	if err := os.Chtimes(recompressed, time.Time{}, original.modified); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{recompressed, write(t, original.data)} {
		if f := open(t, path, options); f.BuildID() != original.BuildID() || must(f.DWARF()).Store().Load("index") != nil {
			t.Errorf("build ID %s beside %s: the index is shared", f.BuildID(), original.BuildID())
		}
	}
}

type progressLog struct{ labels []string }

func (p *progressLog) Progress(label string, _, _ uint64) { p.labels = append(p.labels, label) }
func (*progressLog) EndProgress()                         {}
func (*progressLog) Warn(string)                          {}

func TestInterruptedReadResumes(t *testing.T) {
	var log progressLog
	m := monitor.New(&log)
	_, section := large(t, compressed(t, "zlib"), Options{Monitor: m})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	restore := m.Watch(ctx)
	if _, err := section.Slice(0, section.Size()); fault.CodeOf(err) != fault.Interrupted || !strings.Contains(log.labels[0], largeName) {
		t.Errorf("got %v after %q", err, log.labels)
	}
	restore()
	checkReads(t, section)
}

func TestLyingStreamsFail(t *testing.T) {
	for _, method := range []string{"zlib", "zstd"} {
		good := open(t, compressed(t, method), Options{})
		s, _ := good.Section(largeName)
		size := uint64(len(largeContent()))
		for want, claim := range map[string]uint64{"past the limits": 1 << 40, "shorter": size + 1, "longer": size - 1} {
			data := slices.Clone(good.data)
			binary.LittleEndian.PutUint64(data[s.offset+8:], claim)
			c := cache.New(t.TempDir(), cache.DefaultLimit)
			f := open(t, write(t, data), Options{Cache: c})
			section := must(f.DWARF()).Section(largeName)
			_, err := section.Slice(0, section.Size())
			if _ = f.Close(); !errors.Is(err, fault.Unreadable) || !strings.Contains(err.Error(), want) || len(must(c.List())) != 0 {
				t.Errorf("%s, size %d: %v, with %d files cached", method, claim, err, len(must(c.List())))
			}
		}
	}
}

func TestFileShrinksWhileOpen(t *testing.T) {
	path := write(t, must(os.ReadFile(compressed(t, "zlib"))))
	_, section := large(t, path, Options{})
	if err := os.Truncate(path, int64(section.stream.offset+100)); err != nil {
		t.Fatal(err)
	}
	if _, err := section.Slice(0, section.Size()); !errors.Is(err, fault.Unreadable) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSlice(b *testing.B) {
	options := Options{Cache: cache.New(b.TempDir(), cache.DefaultLimit)}
	for _, name := range []string{"inflated", "cached"} {
		_, section := large(b, compressed(b, "zlib"), options)
		must(section.Slice(0, section.Size()))
		b.Run(name, func(b *testing.B) {
			for off := uint64(0); b.Loop(); off += 16 {
				must(section.Slice(off%inflateStep, 16))
			}
		})
	}
}
