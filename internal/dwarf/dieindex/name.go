package dieindex

import (
	"bytes"
	"hash/crc32"
)

// query selects all entries, or those with a base name.
type query struct {
	all  bool
	base string
}

func (q query) matches(name []byte) bool {
	return q.all || string(baseName(name)) == q.base
}

// hash is the same in every run, and both architectures have an instruction for it.
func hash(name []byte) uint32 { return crc32.Checksum(name, crc32.MakeTable(crc32.Castagnoli)) }

// baseName strips a name's template arguments.
func baseName(name []byte) []byte {
	const operator = "operator"
	if !bytes.HasSuffix(name, []byte(">")) {
		return name
	}
	if !bytes.HasPrefix(name, []byte(operator)) {
		if i := bytes.IndexByte(name, '<'); i > 0 {
			return name[:i]
		}
		return name
	}
	// An operator's own name may hold brackets, so match them from the end.
	for i, depth := len(name)-1, 0; i > len(operator); i-- {
		switch name[i] {
		case '>':
			depth++
		case '<':
			depth--
			if depth == 0 {
				return bytes.TrimRight(name[:i], " ")
			}
		}
	}
	return name
}
