package cache

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{seed}).Read(data))
	return data
}

func newStore(t testing.TB, limit uint64) *Store {
	store := New(filepath.Join(t.TempDir(), "tlv"), limit).Store("abcd", "x")
	t.Cleanup(store.Close)
	return store
}

func load(store *Store, name string) ([]byte, error) {
	section := store.Load(name)
	if section == nil {
		return nil, os.ErrNotExist
	}
	return section.Slice(0, section.Size())
}

func listed(c *Cache) string {
	var names []string
	for _, item := range must(c.List()) {
		names = append(names, item.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestRoundTrip(t *testing.T) {
	store := newStore(t, DefaultLimit)
	for _, size := range []int{0, 1, chunkSize - 1, chunkSize, 2*chunkSize + 1} {
		want := noise(1, size)
		store.Save("../whole", want)
		buffer := store.NewBuffer("pieces", 1<<20)
		for piece := range slices.Chunk(want, 9999) {
			must(buffer.Write(piece))
		}
		buffer.Publish()
		buffer.Close()
		for _, name := range []string{"../whole", "pieces"} {
			if got, err := load(store, name); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s of %d bytes differs: %v", name, size, err)
			}
		}
	}
	for path, want := range map[string]os.FileMode{store.cache.Dir(): 0o700, store.path("pieces"): 0o600} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o", path, got)
		}
	}
	if items := must(store.cache.List()); len(items) != 2 || items[0].BuildID != "abcd" || sizeOf(must(store.cache.List())) != 2*fileSizeFor(2*chunkSize+1) {
		t.Errorf("List = %+v", items)
	}
	if check(t, store.cache.Clear()); store.Load("pieces") != nil || sizeOf(must(store.cache.List())) != 0 {
		t.Error("Clear left something")
	}
}

func TestDamageIsNeverServed(t *testing.T) {
	store := newStore(t, DefaultLimit)
	store.Save("entry", noise(2, 100))
	good := must(os.ReadFile(store.path("entry")))
	for at := 1; at < len(good); at++ {
		flipped := slices.Clone(good)
		flipped[at] ^= 0x10
		for _, bad := range [][]byte{flipped, good[:at]} {
			check(t, os.WriteFile(store.path("entry"), bad, 0o600))
			if _, err := load(store, "entry"); err == nil || listed(store.cache) != "" {
				t.Fatalf("damage at %d: error %v, and the cache holds %q", at, err, listed(store.cache))
			}
		}
	}
	check(t, os.WriteFile(store.path("other"), good, 0o600))
	if store.Load("other") != nil {
		t.Error("an entry is served under another's name")
	}
}

func TestOnlyWhatIsReadIsVerified(t *testing.T) {
	store := newStore(t, DefaultLimit)
	store.Save("entry", append(append([]byte("first\x00"), bytes.Repeat([]byte("x"), 2*chunkSize)...), 0))
	data := must(os.ReadFile(store.path("entry")))
	data[chunkSize+5] = 0
	check(t, os.WriteFile(store.path("entry"), data, 0o600))
	entry := store.Load("entry")
	if got, err := entry.CString(0); string(got) != "first" {
		t.Errorf("a sound chunk gives %q, %v", got, err)
	}
	if got, err := entry.CString(10); !errors.Is(err, fault.Unreadable) {
		t.Errorf("a string that damage cut short gives %d bytes, %v", len(got), err)
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	store := newStore(t, 3*fileSizeFor(1000))
	for i, name := range []string{"a", "b", "c"} {
		store.Save(name, noise(3, 1000))
		check(t, os.Chtimes(store.path(name), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	store.Load("a")
	store.Save("d", noise(3, 1000))
	store.Save("too large", noise(3, 4000))
	if got := listed(store.cache); got != "a c d" {
		t.Errorf("the cache holds %q", got)
	}
}

func TestOnlyAbandonedTemporariesAreSwept(t *testing.T) {
	store := newStore(t, DefaultLimit)
	live := store.NewBuffer("live", 10)
	defer live.Close()
	for _, name := range []string{"of a killed run" + temporarySuffix, "foreign"} {
		check(t, os.WriteFile(filepath.Join(store.cache.Dir(), name), []byte("half"), 0o600))
	}
	store.Save("other", nil)
	live.Publish()
	if got := listed(store.cache); got != "live other" || len(must(os.ReadDir(store.cache.Dir()))) != 3 {
		t.Errorf("the cache holds %q, and should keep a file that is not its own", got)
	}
}

func TestFailingDiskKeepsData(t *testing.T) {
	store, want := newStore(t, DefaultLimit), noise(4, 3*chunkSize)
	buffer := store.NewBuffer("entry", uint64(len(want)))
	defer buffer.Close()
	must(buffer.Write(want[:chunkSize]))
	early := buffer.Bytes()
	check(t, buffer.file.Close()) // every later write fails
	must(buffer.Write(want[chunkSize:]))
	buffer.Release(0, uint64(len(want)))
	buffer.Publish()
	if !bytes.Equal(buffer.Bytes(), want) || !bytes.Equal(early, want[:chunkSize]) || listed(store.cache) != "" {
		t.Errorf("data is lost, or the cache holds %q", listed(store.cache))
	}
	if _, err := buffer.Write([]byte{0}); err == nil {
		t.Error("a write past the capacity succeeds")
	}
}

func TestConcurrentRunsSeeWholeEntries(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for run := range byte(4) {
		runs.Go(func() {
			store := New(dir, DefaultLimit).Store("abcd", "x")
			defer store.Close()
			for range 20 {
				store.Save("entry", bytes.Repeat([]byte{run}, 2*chunkSize))
				got, err := load(store, "entry")
				if !errors.Is(err, os.ErrNotExist) && (err != nil || bytes.Count(got, got[:1]) != 2*chunkSize) {
					t.Errorf("a mixed entry: %v", err)
				}
			}
		})
	}
	runs.Wait()
	if got := listed(New(dir, DefaultLimit)); got != "entry" {
		t.Errorf("the cache holds %q", got)
	}
}

func TestDirectoryIsMadePrivate(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o777))
	if err := New(dir, 1).Check(); err != nil || must(os.Stat(dir)).Mode().Perm() != 0o700 {
		t.Errorf("the directory stays open: %v", err)
	}
	if os.Geteuid() == 0 {
		check(t, os.Chown(dir, 1, 1))
	} else {
		dir = "/" // only root can give a directory away
	}
	if New(dir, 1).Store("abcd", "x") != nil {
		t.Error("another user's directory is used")
	}
}

func TestSizeFromEnvironment(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for text, want := range map[string]uint64{"": DefaultLimit, "0": 0, "4096": 4096, "500M": 500 << 20, "1.5GiB": 3 << 29, "2 tb": 2 << 40} {
		t.Setenv("TLV_CACHE_SIZE", text)
		if c := must(Default()); c.Limit() != want || (c.Store("abcd", "x") == nil) != (want == 0) {
			t.Errorf("%q gives a limit of %d, and %v", text, c.Limit(), c.Check())
		}
	}
	for _, text := range []string{"lots", "-1", "NaN", "1e30"} {
		t.Setenv("TLV_CACHE_SIZE", text)
		if _, err := Default(); !errors.Is(err, fault.Syntax) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzEntry(f *testing.F) {
	store := newStore(f, DefaultLimit)
	store.Save("entry", []byte("some\x00text"))
	path := store.path("entry")
	f.Add(must(os.ReadFile(path)), uint64(2), uint64(5))
	f.Fuzz(func(t *testing.T, file []byte, off, n uint64) {
		entry := parseEntry(path, file)
		if entry == nil {
			return
		}
		if got, err := entry.Slice(off, n); err == nil && !bytes.Equal(got, []byte("some\x00text")[off:off+n]) {
			t.Errorf("Slice(%d, %d) = %q", off, n, got)
		}
		if got, err := entry.CString(off); err == nil && string(got) != "some"[off:] {
			t.Errorf("CString(%d) = %q", off, got)
		}
	})
}
