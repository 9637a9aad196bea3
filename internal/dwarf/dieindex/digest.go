package dieindex

import (
	"bytes"
	"debug/dwarf"
	"hash/crc32"

	"github.com/tlv/tlv/internal/dwarf/die"
)

// A digest is all that the index needs to know of a name.
type digest struct {
	hash      uint64
	base      uint32 // the hash without template arguments
	named     bool   // not empty
	templated bool
	local     bool // see mentionsLocalType
}

func (d digest) full() uint32 { return uint32(d.hash>>32 ^ d.hash) }

func wideHash(text []byte) uint64 { return uint64(hash(text))<<32 | uint64(crc32.ChecksumIEEE(text)) }

func digestOf(name []byte) digest {
	if n := plainHead(name); n > 0 {
		return instanceDigest(name[:n], argumentsHash(name[n:]))
	}
	return digest{
		hash: wideHash(name), base: hash(baseName(name)),
		named: len(name) > 0, templated: bytes.HasSuffix(name, []byte(">")), local: mentionsLocalType(name),
	}
}

// plainHead returns the length of the template's name in an instance's, or 0 if name is anything less usual.
func plainHead(name []byte) int {
	if len(name) == 0 || name[len(name)-1] != '>' {
		return 0
	}
	n := bytes.IndexByte(name, '<')
	if n < 0 || bytes.Contains(name[:n], []byte("operator")) || bytes.IndexByte(name[:n], '(') >= 0 || bytes.IndexByte(name[:n], '{') >= 0 {
		return 0
	}
	return n
}

// argumentsHash is odd if the arguments mention a local type.
func argumentsHash(arguments []byte) uint64 {
	if mentionsLocalType(arguments) {
		return wideHash(arguments) | 1
	}
	return wideHash(arguments) &^ 1
}

func instanceDigest(head []byte, arguments uint64) digest {
	own := wideHash(head)
	return digest{hash: uint64(identity(own | 1).with(0).with(arguments)), base: uint32(own >> 32), named: true, templated: true, local: arguments&1 != 0}
}

// A nameReader digests the names of entries, and remembers the recent ones. It serves one goroutine.
type nameReader struct {
	strings *abridged
	recent  []recentName // each in the slot that its offset hashes to
}

type recentName struct {
	key uint64 // the offset, plus 1
	digest
}

// newNameReader takes a power of two for slots.
func newNameReader(strings *abridged, slots int) nameReader {
	return nameReader{strings, make([]recentName, slots)}
}

func (r *nameReader) of(e *die.Entry) (digest, error) {
	offset, ok := e.StringOffset(dwarf.AttrName)
	if !ok || offset+1 == 0 {
		name, err := e.Name()
		return digestOf(name), err
	}
	slot := &r.recent[int(offset*0x9e3779b97f4a7c15>>40)&(len(r.recent)-1)]
	if slot.key != offset+1 {
		found, ok := r.strings.digest(offset)
		if !ok {
			name, err := e.Name()
			if err != nil {
				return digest{}, err
			}
			found = digestOf(name)
		}
		slot.key, slot.digest = offset+1, found
	}
	return slot.digest, nil
}

// isMangled reports whether the entry's linkage name is known to be mangled without reading it.
func (r *nameReader) isMangled(e *die.Entry) bool {
	offset, ok := e.StringOffset(dwarf.AttrLinkageName)
	return ok && r.strings.isMangled(offset)
}
