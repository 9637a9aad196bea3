package unwind

import (
	"math"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
)

// cie is a common information entry: what many functions' descriptions share.
type cie struct {
	codeFactor, dataFactor uint64
	returnColumn           int
	pointers               encoding
	augmented              bool // each FDE has a block of augmentation data
	signal                 bool
	program                cursor
}

// fde is a frame description entry: the rules for one range of code.
type fde struct {
	*cie
	start, size  uint64
	instructions cursor
}

func (f *fde) covers(pc uint64) bool { return pc-f.start < f.size }

// record is the header that CIEs and FDEs share.
type record struct {
	body  cursor
	isFDE bool
	isCIE bool // neither is set in a terminator
	cieAt uint64
}

const debugFrameName = ".debug_frame"

func (c *cursor) record() record {
	length, idSize := c.fixed(4), uint64(4)
	if length == math.MaxUint32 {
		length = c.fixed(8)
		if c.name == debugFrameName {
			idSize = 8
		}
	}
	r := record{body: c.take(length)}
	if length == 0 {
		return r
	}
	idAt := r.body.at
	id := r.body.fixed(idSize)
	if c.name == debugFrameName {
		r.isCIE, r.cieAt = signExtend(id, 8*int(idSize)) == math.MaxUint64, id
	} else {
		r.isCIE, r.cieAt = id == 0, idAt-id
	}
	r.isFDE = !r.isCIE
	return r
}

// records parses the entries of one section, each CIE once.
type records struct {
	section
	cies map[uint64]*cie
}

func newRecords(name string, data []byte, addr uint64) *records {
	return &records{section{name: name, data: data, addr: addr}, map[uint64]*cie{}}
}

func (s *records) fdeAt(offset uint64) (fde, error) {
	at := s.from(offset)
	r := at.record()
	c := r.body
	if !r.isFDE {
		c.fail(fault.Unreadable, "expected a frame description")
	}
	if c.err != nil {
		return fde{}, c.err
	}
	common, err := s.cieAt(r.cieAt)
	if err != nil {
		return fde{}, err
	}
	f := fde{cie: common, start: c.pointer(common.pointers, 0), size: c.number(common.pointers)}
	if common.augmented {
		c.bytes(c.uleb())
	}
	f.instructions = c
	return f, c.err
}

func (s *records) cieAt(offset uint64) (*cie, error) {
	if known, ok := s.cies[offset]; ok {
		return known, nil
	}
	at := s.from(offset)
	r := at.record()
	if !r.isCIE {
		r.body.fail(fault.Unreadable, "expected a common information entry")
	}
	common := parseCIE(&r.body)
	if r.body.err != nil {
		return nil, r.body.err
	}
	s.cies[offset] = common
	return common, nil
}

func parseCIE(c *cursor) *cie {
	version := c.fixed(1)
	if version != 1 && version != 3 && version != 4 {
		c.fail(fault.Unsupported, "call-frame information of version %d", version)
	}
	augmentation := c.text()
	if version == 4 && (c.fixed(1) != wordSize || c.fixed(1) != 0) {
		c.fail(fault.Unsupported, "addresses that are segmented or not 64 bits wide")
	}
	common := &cie{codeFactor: c.uleb(), dataFactor: c.sleb()}
	if version == 1 {
		common.returnColumn = int(c.fixed(1))
	} else {
		common.returnColumn = c.register()
	}
	augmentation, common.augmented = strings.CutPrefix(augmentation, "z")
	var size uint64
	if common.augmented {
		size = c.uleb()
	}
	data := c.take(size)
	common.augment(augmentation, &data)
	c.err = data.err
	common.program = *c
	return common
}

func (common *cie) augment(letters string, data *cursor) {
	for _, letter := range letters {
		switch letter {
		case 'R':
			common.pointers = encoding(data.fixed(1))
		case 'L': // the encoding of exception tables
			data.fixed(1)
		case 'P': // the personality routine
			if e := encoding(data.fixed(1)); e != omitted {
				data.pointer(e&^indirect, 0)
			}
		case 'S':
			common.signal = true
		case 'B', 'G': // arm64's second signing key and tagged stacks change no rule
		default:
			data.fail(fault.Unsupported, "augmentation %q", letter)
		}
	}
}
