package core

import (
	"bufio"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
)

// procfs is what the kernel knows of a live process beyond its mappings. It is nil for a
// process that is not live.
type procfs struct {
	folder  string
	pagemap *os.File // nil if the kernel offers none
}

func openProcfs(process backend.Linux) (*procfs, error) {
	if _, live := process.(backend.Pauser); !live {
		return nil, nil //nolint:nilnil // A nil procfs is usable.
	}
	threads, err := process.Threads()
	if err != nil {
		return nil, err
	}
	if len(threads) == 0 {
		return nil, fault.Failed.Errorf("the process has ended")
	}
	// Once the main thread has exited, only the other threads' folders describe the memory.
	p := &procfs{folder: fmt.Sprintf("/proc/%d/task/%d/", process.PID(), threads[len(threads)-1].ID)}
	p.pagemap, _ = os.Open(p.folder + "pagemap") // without it, every page is read
	return p, nil
}

func (p *procfs) close() {
	if p != nil && p.pagemap != nil {
		_ = p.pagemap.Close() // it was only read
	}
}

// commandLine returns the arguments, or nothing if they cannot be read.
func (p *procfs) commandLine() string {
	if p == nil {
		return ""
	}
	arguments, _ := os.ReadFile(p.folder + "cmdline")
	return strings.ReplaceAll(string(arguments), "\x00", " ")
}

// usage is what smaps says of one mapping.
type usage struct {
	resident bool // it has pages in memory
	modified bool // it has pages that no file holds
	excluded bool // MADV_DONTDUMP, or a device's memory, where reading can have effects
}

// usage describes each mapping, by its start.
func (p *procfs) usage() (map[uint64]usage, error) {
	file, err := os.Open(p.folder + "smaps")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all := map[uint64]usage{}
	var start uint64
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		key, value, _ := strings.Cut(lines.Text(), " ")
		u, some := all[start], strings.TrimSpace(value) != "0 kB"
		switch key {
		case "Rss:", "Shared_Hugetlb:":
			u.resident = u.resident || some
		case "Anonymous:", "Swap:", "Private_Hugetlb:":
			u.modified = u.modified || some
		case "VmFlags:":
			flags := strings.Fields(value)
			u.excluded = slices.Contains(flags, "dd") || slices.Contains(flags, "io")
		default:
			if first, _, isRange := strings.Cut(key, "-"); isRange {
				start, err = strconv.ParseUint(first, 16, 64)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", file.Name(), err)
				}
			}
			continue
		}
		all[start] = u
	}
	return all, lines.Err()
}

// chunk is a run of pages: at most copyChunk bytes, unless they are untouched.
type chunk struct {
	span
	untouched bool
}

// chunks divides s for copying. Reading a page that was never touched would make the
// kernel map it, so for demand-zero memory it asks pagemap which pages exist.
func (d *dump) chunks(s span, demandZero bool) iter.Seq2[chunk, error] {
	if demandZero && d.procfs.pagemap != nil {
		return d.procfs.pageRuns(s)
	}
	return func(yield func(chunk, error) bool) {
		for rest := s; rest.size() > 0; {
			next := span{rest.start, rest.start + min(copyChunk, rest.size())}
			if !yield(chunk{span: next}, nil) {
				return
			}
			rest.start = next.end
		}
	}
}

func (p *procfs) pageRuns(s span) iter.Seq2[chunk, error] {
	const entrySize, batch, presentOrSwapped = 8, 1 << 16, 3 << 62
	page := uint64(os.Getpagesize())
	touched := func(entries []byte) bool { return le.Uint64(entries)&presentOrSwapped != 0 }
	return func(yield func(chunk, error) bool) {
		buffer := make([]byte, entrySize*min(batch, s.size()/page))
		for at := s.start; at < s.end; {
			entries := buffer[:entrySize*min(batch, (s.end-at)/page)]
			if _, err := p.pagemap.ReadAt(entries, int64(at/page*entrySize)); err != nil {
				yield(chunk{}, err)
				return
			}
			for len(entries) > 0 {
				run := chunk{span{at, at}, !touched(entries)}
				for len(entries) > 0 && touched(entries) != run.untouched && (run.untouched || run.size() < copyChunk) {
					run.end, entries = run.end+page, entries[entrySize:]
				}
				at = run.end
				if !yield(run, nil) {
					return
				}
			}
		}
	}
}
