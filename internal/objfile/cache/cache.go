// Package cache keeps inflated sections or excerpts of them, indexes and downloads between runs.
// A damaged, full or read-only cache costs time, never correctness.
package cache

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
)

// DefaultLimit bounds the cache, in bytes, unless TLV_CACHE_SIZE says otherwise.
const DefaultLimit = 10 << 30

// Cache is a directory of entries that any number of processes may share.
// A nil Cache keeps nothing.
type Cache struct {
	dir     string
	limit   uint64
	prepare func() error
}

// Default returns the user's cache. It touches no file, and fails only for a bad TLV_CACHE_SIZE.
func Default() (*Cache, error) {
	limit := uint64(DefaultLimit)
	if text := os.Getenv("TLV_CACHE_SIZE"); text != "" {
		var ok bool
		limit, ok = parseSize(text)
		if !ok {
			return nil, fault.Syntax.Errorf("TLV_CACHE_SIZE=%q is not a size: write 500M or 20G, or 0 for no cache", text)
		}
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return &Cache{prepare: func() error { return err }}, nil
	}
	return New(filepath.Join(base, "tlv"), limit), nil
}

// New returns a cache in dir of at most limit bytes. With a limit of 0 it keeps nothing.
func New(dir string, limit uint64) *Cache {
	return &Cache{dir: dir, limit: limit, prepare: sync.OnceValue(func() error { return makePrivate(dir) })}
}

// parseSize reads a count of bytes such as 1024, 500M, 1.5GB or 10GiB.
func parseSize(text string) (uint64, bool) {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	scale := 1.0
	for i, unit := range []string{"K", "M", "G", "T"} {
		if number, ok := strings.CutSuffix(text, unit); ok {
			text, scale = number, math.Pow(1024, float64(i+1))
			break
		}
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return uint64(number * scale), err == nil && number >= 0 && number*scale < math.MaxInt64
}

// makePrivate creates dir, or checks that nobody else controls it. Under sudo, the
// directory may well be another user's, whose entries root must not trust.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	if stat.Mode&0o077 != 0 {
		return os.Chmod(dir, os.FileMode(stat.Mode&0o700))
	}
	return nil
}

// Dir returns the cache's directory, or "" if the user has none.
func (c *Cache) Dir() string { return c.dir }

// Limit returns the most bytes that the cache holds.
func (c *Cache) Limit() uint64 { return c.limit }

// Check returns the reason why the cache is not in use, or nil.
func (c *Cache) Check() error {
	if c == nil || c.limit == 0 && c.dir != "" {
		return errors.New("the cache is turned off")
	}
	return c.prepare()
}

// Store is the entries that belong to one file. A nil Store keeps nothing.
type Store struct {
	cache            *Cache
	buildID, variant string

	mu     sync.Mutex
	opened []*Entry
}

var _ object.Store = (*Store)(nil)

// Store returns the entries of the file with a build ID. The variant, a word without hyphens,
// tells apart files that share the ID. It returns nil if the cache is not usable.
func (c *Cache) Store(buildID, variant string) *Store {
	if buildID == "" || c.Check() != nil {
		return nil
	}
	return &Store{cache: c, buildID: buildID, variant: variant}
}

func (s *Store) path(name string) string {
	key := strings.Join([]string{formatVersion, s.buildID, s.variant, name}, "-")
	return filepath.Join(s.cache.dir, url.PathEscape(key)+entrySuffix)
}

// Entry returns the entry of that name, valid until Close, or nil.
func (s *Store) Entry(name string) *Entry {
	if s == nil {
		return nil
	}
	entry := openEntry(s.path(name))
	if entry != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.opened = append(s.opened, entry)
	}
	return entry
}

// Load implements object.Store.
func (s *Store) Load(name string) object.Section {
	if entry := s.Entry(name); entry != nil {
		return entry
	}
	return nil
}

// Save implements object.Store.
func (s *Store) Save(name string, data []byte) {
	buffer := s.NewBuffer(name, uint64(len(data)))
	defer buffer.Close()
	if buffer.writeFile(data) {
		buffer.size = uint64(len(data))
		buffer.Publish()
	}
}

// NewBuffer starts an entry of at most capacity bytes. The caller closes it.
func (s *Store) NewBuffer(name string, capacity uint64) *Buffer {
	if s == nil {
		return &Buffer{capacity: capacity}
	}
	buffer := &Buffer{cache: s.cache, path: s.path(name), capacity: capacity}
	s.cache.trim()
	buffer.start()
	return buffer
}

// Remove drops the entry of that name, if it can.
func (s *Store) Remove(name string) {
	if s != nil {
		_ = os.Remove(s.path(name))
	}
}

// Close frees the entries that were loaded.
func (s *Store) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range s.opened {
		_ = unix.Munmap(entry.mapping) // cannot fail for a whole mapping
	}
	s.opened = nil
}
