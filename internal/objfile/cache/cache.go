// Package cache keeps inflated sections, indexes and downloads between runs.
// A damaged, full or read-only cache costs time, never correctness.
package cache

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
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
