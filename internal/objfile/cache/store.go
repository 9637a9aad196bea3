package cache

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/objfile/object"
)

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
