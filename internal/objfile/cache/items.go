package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	entrySuffix     = ".entry"
	temporarySuffix = ".partial"
)

// Item describes one file in the cache.
type Item struct {
	BuildID  string // empty for an entry that is still being written
	Name     string // such as ".debug_info"
	Size     uint64
	LastUsed time.Time

	path string
}

func (i Item) temporary() bool { return strings.HasSuffix(i.path, temporarySuffix) }

// List returns what the cache holds, in any format version, the most recently used first.
func (c *Cache) List() ([]Item, error) {
	files, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var items []Item
	for _, file := range files {
		suffix := filepath.Ext(file.Name())
		info, err := file.Info()
		if err != nil || suffix != entrySuffix && suffix != temporarySuffix {
			continue // just evicted, or not ours
		}
		item := Item{Name: "(being written)", Size: uint64(info.Size()), LastUsed: info.ModTime(), path: filepath.Join(c.dir, file.Name())}
		if fields := strings.SplitN(strings.TrimSuffix(file.Name(), suffix), "-", 4); len(fields) == 4 {
			item.BuildID, item.Name = fields[1], fields[3]
		}
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return b.LastUsed.Compare(a.LastUsed) })
	return items, err
}

func sizeOf(items []Item) (total uint64) {
	for _, item := range items {
		total += item.Size
	}
	return total
}

// Clear removes everything. Runs that are using an entry keep their copy until they end.
func (c *Cache) Clear() error {
	items, err := c.List()
	for _, item := range items {
		if failure := os.Remove(item.path); err == nil && !errors.Is(failure, fs.ErrNotExist) {
			err = failure
		}
	}
	return err
}

// trim removes the temporary files of dead runs, then evicts the least recently used
// entries until the rest fit.
func (c *Cache) trim() {
	items, _ := c.List() // what cannot be listed cannot be trimmed
	items = slices.DeleteFunc(items, func(item Item) bool { return item.temporary() && removeStale(item.path) })
	total := sizeOf(items)
	for _, item := range slices.Backward(items) {
		if total > c.limit && !item.temporary() {
			_ = os.Remove(item.path) // another run may have been quicker
			total -= item.Size
		}
	}
}

// lock marks a temporary file as in use. The kernel drops the lock however its process ends.
func lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// hold locks a new temporary file. It reports false if another run took it for a stale one first.
func hold(file *os.File) bool {
	taken := errors.Is(lock(file), unix.EWOULDBLOCK)
	_, err := os.Stat(file.Name())
	return !taken && err == nil
}

// removeStale removes a temporary file unless a live run has it locked.
func removeStale(path string) bool {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return lock(file) == nil && os.Remove(path) == nil
}
