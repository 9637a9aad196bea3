package dieindex

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	pageBits = 16
	// maxString is the length of the longest string that is abridged.
	maxString = 256 << 10
)

// abridged stands in for a string section that is too large to hold, during a scan. Nearly all
// of such a section is template arguments, of which it keeps a hash, and mangled names, of which
// it keeps a mark. It reads the section once, as far as it is asked. For what it cannot tell,
// as for any section that is not streamed, it reports false, and the caller reads the string.
//
// Linkers let a string share the tail of a longer one, so an offset may lie anywhere in a string.
type abridged struct {
	section object.Streamer
	pages   []atomic.Pointer[page]

	mu      sync.Mutex
	stream  io.ReadCloser
	reader  *bufio.Reader
	offset  uint64 // of the next byte to read
	current int    // the page being filled
	draft   page
	ended   bool
}

// A page holds the parts that start in its share of the section.
type page struct {
	starts []uint16
	parts  []part
	text   []byte
}

type part struct {
	at     uint32 // in text
	length uint16
	kind   partKind
}

type partKind uint8

const (
	wholeTail    partKind = iota // the text goes to the end of the string
	templateHead                 // the text goes to the arguments, and their hash follows it
	mangledStart                 // no text
)

func newAbridged(section object.Section) *abridged {
	streamer, ok := section.(object.Streamer)
	if !ok {
		return &abridged{}
	}
	return &abridged{section: streamer, pages: make([]atomic.Pointer[page], section.Size()>>pageBits+1)}
}

func (a *abridged) digest(offset uint64) (digest, bool) {
	p, text, into, ok := a.find(offset)
	switch {
	case !ok || into >= int(p.length):
		return digest{}, false
	case p.kind == templateHead:
		return instanceDigest(text[into:p.length], binary.LittleEndian.Uint64(text[p.length:])), true
	default:
		return digestOf(text[into:p.length]), true
	}
}

func (a *abridged) isMangled(offset uint64) bool {
	p, _, into, ok := a.find(offset)
	return ok && p.kind == mangledStart && into == 0
}

// find returns the last part that starts at or before offset in its page.
func (a *abridged) find(offset uint64) (p part, text []byte, into int, ok bool) {
	number := offset >> pageBits
	if number >= uint64(len(a.pages)) {
		return part{}, nil, 0, false
	}
	page := a.pages[number].Load()
	if page == nil {
		page = a.readTo(int(number))
	}
	i, found := slices.BinarySearch(page.starts, uint16(offset))
	if !found {
		i--
	}
	if i < 0 {
		return part{}, nil, 0, false
	}
	return page.parts[i], page.text[page.parts[i].at:], int(uint16(offset) - page.starts[i]), true
}

func (a *abridged) readTo(number int) *page {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.current <= number {
		if a.ended {
			a.turnPage()
			continue
		}
		if a.stream == nil {
			a.stream = a.section.Stream(a.offset)
			a.reader = bufio.NewReaderSize(a.stream, maxString)
		}
		a.readString()
	}
	return a.pages[number].Load()
}

func (a *abridged) readString() {
	text, err := a.reader.ReadSlice(0)
	if err == nil {
		a.abridge(a.offset, text[:len(text)-1])
	}
	a.offset += uint64(len(text))
	// What follows a string that is too long is read as one of its own, which is true of any tail.
	a.ended = err != nil && len(text) < maxString
}

func (a *abridged) abridge(offset uint64, text []byte) {
	if n := plainHead(text); n > 0 {
		a.add(offset, templateHead, text[:n], argumentsHash(text[n:]))
	} else if bytes.HasPrefix(text, []byte("_Z")) || bytes.HasPrefix(text, []byte("_RN")) {
		a.add(offset, mangledStart, nil, 0)
		if n := lastIdentifier(text); n > 0 {
			a.add(offset+uint64(len(text)-n), wholeTail, text[len(text)-n:], 0)
		}
	} else {
		a.add(offset, wholeTail, text, 0)
	}
}

// lastIdentifier returns the length of the identifier that ends a mangled name, or 0.
// The name of a parameter's class is often stored only there.
func lastIdentifier(mangled []byte) int {
	const longest = 64
	if last := mangled[len(mangled)-1]; last == 'E' || last == '_' || bytes.HasSuffix(mangled, []byte("Ev")) {
		return 0 // as most do
	}
	for n := 1; n < min(longest, len(mangled)-2); n++ {
		at := len(mangled) - n
		if digit := mangled[at-1] - '0'; digit <= 9 && int(digit) == n%10 && (n < 10 || int(mangled[at-2]-'0') == n/10) {
			return n
		}
	}
	return 0
}

// add keeps text, again in each further page that it reaches.
func (a *abridged) add(offset uint64, kind partKind, text []byte, arguments uint64) {
	if len(text) > math.MaxUint16 {
		return
	}
	for a.current < int(offset>>pageBits) {
		a.turnPage()
	}
	d := &a.draft
	d.starts = append(d.starts, uint16(offset))
	d.parts = append(d.parts, part{uint32(len(d.text)), uint16(len(text)), kind})
	d.text = append(d.text, text...)
	if kind == templateHead {
		d.text = binary.LittleEndian.AppendUint64(d.text, arguments)
	}
	if room := 1<<pageBits - uint64(uint16(offset)); uint64(len(text)) > room {
		a.add(offset+room, kind, text[room:], arguments)
	}
}

func (a *abridged) turnPage() {
	d := &a.draft
	a.pages[a.current].Store(&page{slices.Clone(d.starts), slices.Clone(d.parts), slices.Clone(d.text)})
	a.current++
	d.starts, d.parts, d.text = d.starts[:0], d.parts[:0], d.text[:0]
}

// pause ends the reading ahead, until a further page is needed.
func (a *abridged) pause() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closeStream()
}

// forget frees the pages. They are read again if they are needed.
func (a *abridged) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closeStream()
	for i := range a.pages {
		a.pages[i].Store(nil)
	}
	a.offset, a.current, a.draft, a.ended = 0, 0, page{}, false
}

func (a *abridged) closeStream() {
	if a.stream != nil {
		_ = a.stream.Close() // it only waits
		a.stream, a.reader = nil, nil
	}
}
