package die

import (
	"cmp"
	"slices"
	"sort"
	"sync"
)

// addressMap finds the unit that covers an address. It starts from .debug_aranges, and reads
// the units that are not listed there, such as all of clang's, only as far as a lookup needs.
type addressMap struct {
	mu      sync.Mutex
	started bool
	spans   []addressSpan // sorted, except while units are being read
	next    uint64        // the offset of the first unit that has not been considered
}

type addressSpan struct{ low, high, unit uint64 }

const addressStoreName = "addresses-v1"

// UnitAt returns the unit whose code covers pc, or nil if there is none.
func (d *Data) UnitAt(pc uint64) (*Unit, error) {
	span, found, err := d.addresses.find(d, pc)
	if !found {
		return nil, err
	}
	return d.compileUnitAt(span.unit)
}

func (m *addressMap) find(d *Data, pc uint64) (addressSpan, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.started && !m.restore(d) {
		spans, err := readAranges(newSection(d.source, ".debug_aranges"))
		if interrupted(err) {
			return addressSpan{}, false, err
		}
		m.spans = spans // if the section is damaged, the units' own ranges are used
		m.sortAndSave(d)
	}
	m.started = true
	span, found := m.search(pc)
	if found || m.next >= d.main.info.size() {
		return span, found, nil
	}
	before := m.next
	err := m.readUnits(d, pc)
	if m.next != before {
		m.sortAndSave(d)
	}
	span, found = m.search(pc)
	return span, found, err
}

func (m *addressMap) search(pc uint64) (addressSpan, bool) {
	i := sort.Search(len(m.spans), func(i int) bool { return m.spans[i].high > pc })
	if i < len(m.spans) && m.spans[i].low <= pc {
		return m.spans[i], true
	}
	return addressSpan{}, false
}

// readUnits adds the ranges of further units, until one covers pc.
func (m *addressMap) readUnits(d *Data, pc uint64) error {
	defer d.monitor.EndProgress()
	listed := map[uint64]bool{}
	for _, span := range m.spans {
		listed[span.unit] = true
	}
	info, found := d.main.info, false
	for p, err := range info.all() {
		if err != nil {
			return err
		}
		if p.Start < m.next {
			continue
		}
		if err := d.monitor.Progress("finding code in "+info.path, p.Start, info.size()); err != nil {
			return err
		}
		if !listed[p.Start] && p.Signature == 0 {
			ranges, err := info.rangesOfUnit(p.Start)
			if interrupted(err) {
				return err
			} else if err != nil {
				d.monitor.Warnf("%v", err)
			}
			for _, r := range ranges {
				m.spans = append(m.spans, addressSpan{r[0], r[1], p.Start})
				found = found || r[0] <= pc && pc < r[1]
			}
		}
		info.open().Release(p.Start, p.End-p.Start)
		m.next = p.End
		if found {
			break
		}
	}
	return nil
}

func (s *unitSection) rangesOfUnit(offset uint64) ([][2]uint64, error) {
	unit, err := s.unitAt(offset)
	if err != nil {
		return nil, err
	}
	return unit.Ranges()
}

func readAranges(s section) ([]addressSpan, error) {
	var spans []addressSpan
	for offset := uint64(0); offset < s.size(); {
		c, offsetSize, err := s.contribution(offset)
		if err != nil {
			return nil, err
		}
		size := uint64(len(c.Data))
		version, unit := c.Fixed(2), c.Fixed(offsetSize)
		enc := encoding{addressSize: int(c.Byte())}
		if segmentSize := c.Byte(); version != 2 || segmentSize != 0 || enc.addressSize != 4 && enc.addressSize != 8 {
			return nil, s.errorf(offset, "not a table of address ranges")
		}
		c.Bytes(uint64(-c.Pos & (2*enc.addressSize - 1)))
		for c.More() {
			low, length := c.Fixed(enc.addressSize), c.Fixed(enc.addressSize)
			if enc.isLive(low, low+length) {
				spans = append(spans, addressSpan{low, low + length, unit})
			}
		}
		offset += size
	}
	return spans, nil
}

// sortAndSave also trims overlaps. Where several units list the same inline function, the
// first is the one whose copy the linker kept, and the one that is quickest to reach.
func (m *addressMap) sortAndSave(d *Data) {
	slices.SortFunc(m.spans, func(a, b addressSpan) int { return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(a.unit, b.unit)) })
	data, kept, covered := appendWords(nil, m.next), m.spans[:0], uint64(0)
	for _, span := range m.spans {
		span.low = max(span.low, covered)
		if span.low < span.high {
			kept, covered = append(kept, span), span.high
			data = appendWords(data, span.low, span.high, span.unit)
		}
	}
	m.spans = kept
	d.source.Store().Save(addressStoreName, data)
	d.Save()
}

func (m *addressMap) restore(d *Data) bool {
	c := loadAll(d.source.Store(), addressStoreName)
	next, spans := c.Fixed(8), make([]addressSpan, 0, len(c.Data)/24)
	for c.More() {
		spans = append(spans, addressSpan{c.Fixed(8), c.Fixed(8), c.Fixed(8)})
	}
	if !c.Failed() {
		m.next, m.spans = next, spans
	}
	return !c.Failed()
}
