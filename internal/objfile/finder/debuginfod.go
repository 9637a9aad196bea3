package finder

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// missLifetime is how long a "not found" answer is cached.
const missLifetime = 10 * time.Minute

// artifact is a kind of file, as the protocol names it.
type artifact string

const (
	executable artifact = "executable"
	debugInfo  artifact = "debuginfo"
)

// debuginfod downloads files by build ID, one at a time, and keeps them in the cache.
type debuginfod struct {
	settings Debuginfod
	options  elffile.Options

	mu          sync.Mutex
	answers     map[request]answer
	unreachable map[string]error // servers that are not asked again in this run
	closers     []func()         // of the memory behind the answers
}

type request struct {
	buildID string
	kind    artifact
}

type answer struct {
	file *elffile.File
	err  error
}

func newDebuginfod(settings Debuginfod, options elffile.Options) *debuginfod {
	return &debuginfod{settings: settings, options: options, answers: map[request]answer{}, unreachable: map[string]error{}}
}

// fetch fails with fs.ErrNotExist if no server has the file.
func (d *debuginfod) fetch(buildID string, kind artifact) (*elffile.File, error) {
	if buildID == "" {
		return nil, fs.ErrNotExist
	}
	for _, problem := range d.settings.Problems {
		d.options.Monitor.Warnf("%s", problem)
	}
	if len(d.settings.URLs) == 0 {
		return nil, fs.ErrNotExist
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	req := request{buildID, kind}
	got, asked := d.answers[req]
	if !asked {
		got.file, got.err = d.fromCacheOrServers(req)
		if fault.CodeOf(got.err) != fault.Interrupted {
			d.answers[req] = got
		}
	}
	return got.file, got.err
}

func (d *debuginfod) fromCacheOrServers(req request) (*elffile.File, error) {
	store := d.options.Cache.Store(req.buildID, "debuginfod")
	d.closers = append(d.closers, store.Close)
	if data, ok := loadWhole(store, string(req.kind)); ok {
		if file, err := d.open(req, data); err == nil {
			return file, nil
		}
	}
	servers := sha256.Sum256(fmt.Append(nil, d.settings.URLs, d.settings.Headers))
	miss := fmt.Sprintf("no-%s-at-%x", req.kind, servers[:4])
	var missed time.Time
	if data, ok := loadWhole(store, miss); ok && missed.UnmarshalText(data) == nil && time.Since(missed).Abs() < missLifetime {
		return nil, fs.ErrNotExist
	}
	file, err := d.fromServers(req, store)
	if errors.Is(err, fs.ErrNotExist) {
		store.Save(miss, []byte(time.Now().Format(time.RFC3339)))
	}
	return file, err
}

// loadWhole verifies all of an entry, a piece at a time so that it is never all resident.
func loadWhole(store *cache.Store, name string) ([]byte, bool) {
	const piece = 4 << 20
	entry := store.Entry(name)
	if entry == nil {
		return nil, false
	}
	for off := uint64(0); off < entry.Size(); off += piece {
		if _, err := entry.Slice(off, min(piece, entry.Size()-off)); err != nil {
			return nil, false
		}
		entry.Release(off, piece)
	}
	data, err := entry.Slice(0, entry.Size())
	return data, err == nil
}

func (d *debuginfod) fromServers(req request, store *cache.Store) (*elffile.File, error) {
	failure := fs.ErrNotExist
	for _, server := range d.settings.URLs {
		file, err := d.fromServer(server, req, store)
		if err == nil || fault.CodeOf(err) == fault.Interrupted {
			return file, err
		}
		if !errors.Is(err, fs.ErrNotExist) {
			failure = fault.MissingFile.Errorf("debuginfod at %s: %w", redacted(server), err)
			d.options.Monitor.Warnf("%v", failure)
		}
	}
	return nil, failure
}

func redacted(server string) string {
	if parsed, err := url.Parse(server); err == nil {
		return parsed.Redacted()
	}
	return "a malformed URL"
}

func (d *debuginfod) fromServer(server string, req request, store *cache.Store) (*elffile.File, error) {
	if err := d.unreachable[server]; err != nil {
		return nil, err
	}
	if address, err := url.Parse(server); err == nil && address.Scheme == "file" {
		return d.fromFolder(address.Path, req)
	}
	buffer, err := d.download(server, req, store)
	for retries := d.settings.Retries; retries > 0 && isWorthRetrying(err); retries-- {
		buffer, err = d.download(server, req, store)
	}
	if err != nil {
		return nil, err
	}
	file, err := d.open(req, buffer.Bytes())
	if err != nil {
		buffer.Close()
		return nil, err
	}
	buffer.Publish()
	d.closers = append(d.closers, buffer.Close)
	return file, nil
}

func isWorthRetrying(err error) bool {
	return err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errTooLarge) && fault.CodeOf(err) != fault.Interrupted
}

// fromFolder serves a file:// URL. The file is used in place.
func (d *debuginfod) fromFolder(dir string, req request) (*elffile.File, error) {
	file, err := elffile.Open(filepath.Join(dir, "buildid", req.buildID, string(req.kind)), d.options)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(d.settings.checkSize(file.Contents().Size()), req.check(file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// open checks that data is the file that was asked for.
func (d *debuginfod) open(req request, data []byte) (*elffile.File, error) {
	file, err := elffile.FromBytes(fmt.Sprintf("debuginfod:%s/%s", req.buildID, req.kind), data, d.options)
	if err != nil {
		return nil, err
	}
	if err := req.check(file); err != nil {
		return nil, err
	}
	return file, nil
}

func (r request) check(file *elffile.File) error {
	if len(file.Sections()) == 0 {
		return fault.Unreadable.Errorf("%s arrived without its section headers", file.Path())
	}
	if file.SupplementID() != r.buildID {
		return fault.MissingFile.Errorf("asked for build ID %s, it sent %q", r.buildID, file.BuildID())
	}
	return nil
}

func (d *debuginfod) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	for _, got := range d.answers {
		if got.file != nil {
			err = errors.Join(err, got.file.Close())
		}
	}
	for _, release := range d.closers {
		release()
	}
	clear(d.answers)
	d.closers = nil
	return err
}
