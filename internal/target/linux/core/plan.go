package core

import (
	"cmp"
	"debug/elf"
	"math"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
)

// maxUntouched is the size above which a mapping that was never used is left out. A smaller
// one is stored as a hole, so that an untouched variable reads as the zero that it is.
const maxUntouched = 1 << 30

// The AT_ numbers of the page size and the vDSO's address.
const auxvPageSize, auxvVDSO = 6, 33

// span is a range of addresses.
type span struct{ start, end uint64 }

func (s span) size() uint64 { return s.end - s.start }

// piece is a part of the address space, of which the first keep bytes go into the core.
type piece struct {
	span
	flags elf.ProgFlag
	keep  uint64
	// gaps are ascending parts that are not read. They hold zeros, or else are left out.
	gaps        []span
	gapsAreZero bool
}

// chunk is a gap, or at most copyChunk bytes to read.
type chunk struct {
	span
	gap bool
}

func (p *piece) chunks(yield func(chunk) bool) {
	at, end := p.start, p.start+p.keep
	for _, gap := range append(slices.Clip(p.gaps), span{end, end}) {
		for ; at < gap.start; at += copyChunk {
			if !yield(chunk{span: span{at, min(at+copyChunk, gap.start)}}) {
				return
			}
		}
		if gap.size() > 0 && !yield(chunk{gap, true}) {
			return
		}
		at = gap.end
	}
}

// keepPopulated keeps a mapping without reading the pages that it never used.
func (p *piece) keepPopulated(pager backend.Pager, m backend.Mapping, mon *monitor.Monitor) error {
	content, err := pager.Unpopulated(m)
	if err != nil || content == backend.FileBytes {
		p.keep = p.size()
		return err
	}
	populated, err := pager.Populated(m)
	if len(populated) > 0 || p.size() <= maxUntouched {
		p.keep, p.gapsAreZero = p.size(), content == backend.Zeros
		at := p.start
		for _, r := range append(populated, backend.Region{Start: p.end, End: p.end}) {
			if r.Start > at {
				p.gaps = append(p.gaps, span{at, r.Start})
			}
			at = r.End
		}
	}
	if content == backend.Hidden && (p.keep == 0 || len(p.gaps) > 0) {
		mon.Warnf("the dump leaves out shared memory that no process has mapped in, since reading would allocate it: " +
			"to keep all that was ever written, run tlv as root or with CAP_CHECKPOINT_RESTORE")
	}
	return err
}

func planDump(process backend.Linux, mappings []backend.Mapping, procfs *procfs, options Options) ([]piece, error) {
	switch {
	case options.Only != nil:
		return planOnly(mappings, pagesOf(options.Only)), nil
	case procfs == nil: // the source is itself a core
		return planOnly(mappings, []span{{0, math.MaxUint64}}), nil
	}
	usage, err := procfs.usage()
	if err != nil {
		return nil, err
	}
	auxv, err := process.Auxv()
	if err != nil {
		return nil, err
	}
	plan := make([]piece, len(mappings))
	for i, m := range mappings {
		p := piece{span: span{m.Start, m.End}, flags: permissions(m)}
		switch u := usage[m.Start]; {
		case !m.Read || u.Excluded:
		case m.Start == auxv[auxvVDSO]:
			p.keep = p.size()
		case worthKeeping(m, u.Modified):
			if err := p.keepPopulated(procfs, m, options.Monitor); err != nil {
				return nil, err
			}
		case !m.Shared && m.Offset == 0 && mapsFile(m) && startsELF(process, m.Start):
			p.keep = min(p.size(), max(pageSize, auxv[auxvPageSize])) // it has the build ID
		}
		plan[i] = p
	}
	return plan, nil
}

// worthKeeping follows the kernel's default coredump_filter: memory that no file holds.
func worthKeeping(m backend.Mapping, modified bool) bool {
	switch {
	case mapsFile(m) && !m.Shared:
		return modified
	case mapsFile(m) && !m.Deleted: // shared anonymous memory appears as a deleted file
		return false
	}
	return true
}

// mapsFile tells a path from a label such as [stack].
func mapsFile(m backend.Mapping) bool { return m.Path != "" && !strings.HasPrefix(m.Path, "[") }

func startsELF(memory backend.Memory, addr uint64) bool {
	var magic [len(elf.ELFMAG)]byte
	return memory.ReadMemory(addr, magic[:]) == nil && string(magic[:]) == elf.ELFMAG
}

func permissions(m backend.Mapping) elf.ProgFlag {
	var flags elf.ProgFlag
	if m.Read {
		flags |= elf.PF_R
	}
	if m.Write {
		flags |= elf.PF_W
	}
	if m.Exec {
		flags |= elf.PF_X
	}
	return flags
}

// pagesOf widens regions to whole pages, and returns them sorted and apart from each other.
func pagesOf(regions []backend.Region) []span {
	var pages []span
	for _, r := range slices.SortedFunc(slices.Values(regions), func(a, b backend.Region) int { return cmp.Compare(a.Start, b.Start) }) {
		s := span{r.Start &^ (pageSize - 1), max(r.End, roundUp(r.End, pageSize))}
		switch last := len(pages) - 1; {
		case r.End <= r.Start:
		case last >= 0 && s.start <= pages[last].end:
			pages[last].end = max(pages[last].end, s.end)
		default:
			pages = append(pages, s)
		}
	}
	return pages
}

// planOnly covers every mapping, starting a new piece at each wanted range.
func planOnly(mappings []backend.Mapping, wanted []span) []piece {
	var plan []piece
	for _, m := range mappings {
		for len(wanted) > 0 && wanted[0].end <= m.Start {
			wanted = wanted[1:]
		}
		p := piece{span: span{m.Start, m.End}, flags: permissions(m)}
		readableEnd := m.Start + m.Present
		for _, w := range wanted {
			if w.start >= readableEnd {
				break
			}
			if w.start > p.start {
				p.end = w.start
				plan = append(plan, p)
				p.span = span{w.start, m.End}
			}
			p.keep = min(w.end, readableEnd) - p.start
		}
		plan = append(plan, p)
	}
	return plan
}
