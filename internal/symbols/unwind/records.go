package unwind

import (
	"math"
	"strings"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// cie is a common information entry: what many functions' descriptions share.
type cie struct {
	codeFactor, dataFactor uint64
	returnColumn           int
	pointers               encoding
	augmented              bool // each FDE has a block of augmentation data
	signal                 bool
	program                reader
}

// fde is a frame description entry: the rules for one range of code.
type fde struct {
	*cie
	start, size  uint64
	instructions reader
}

func (f *fde) covers(pc uint64) bool { return pc-f.start < f.size }

// record is the header that CIEs and FDEs share.
type record struct {
	body  reader
	isFDE bool
	isCIE bool // neither is set in a terminator
	cieAt uint64
}

const debugFrameName = ".debug_frame"

func (c *reader) record() record {
	length, idSize := c.Fixed(4), 4
	if length == math.MaxUint32 {
		length = c.Fixed(8)
		if c.name == debugFrameName {
			idSize = 8
		}
	}
	r := record{body: c.take(length)}
	if length == 0 {
		return r
	}
	idAt := uint64(r.body.Pos)
	id := r.body.Fixed(idSize)
	if c.name == debugFrameName {
		r.isCIE, r.cieAt = cursor.SignExtend(id, 8*idSize) == -1, id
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
		c.Failf("expected a frame description")
	}
	if c.Failed() {
		return fde{}, c.Err()
	}
	common, err := s.cieAt(r.cieAt)
	if err != nil {
		return fde{}, err
	}
	f := fde{cie: common, start: c.pointer(common.pointers, 0), size: c.number(common.pointers)}
	if common.augmented {
		c.Bytes(c.ULEB())
	}
	f.instructions = c
	return f, c.Err()
}

func (s *records) cieAt(offset uint64) (*cie, error) {
	if known, ok := s.cies[offset]; ok {
		return known, nil
	}
	at := s.from(offset)
	r := at.record()
	if !r.isCIE {
		r.body.Failf("expected a common information entry")
	}
	common := parseCIE(&r.body)
	if r.body.Failed() {
		return nil, r.body.Err()
	}
	s.cies[offset] = common
	return common, nil
}

func parseCIE(c *reader) *cie {
	version := c.Fixed(1)
	if version != 1 && version != 3 && version != 4 {
		c.Fail(fault.Unsupported.Errorf("call-frame information of version %d", version))
	}
	augmentation := string(c.CString())
	if version == 4 && (c.Fixed(1) != wordSize || c.Fixed(1) != 0) {
		c.Fail(fault.Unsupported.Errorf("addresses that are segmented or not 64 bits wide"))
	}
	common := &cie{codeFactor: c.ULEB(), dataFactor: uint64(c.SLEB())}
	if version == 1 {
		common.returnColumn = int(c.Fixed(1))
	} else {
		common.returnColumn = c.register()
	}
	augmentation, common.augmented = strings.CutPrefix(augmentation, "z")
	var size uint64
	if common.augmented {
		size = c.ULEB()
	}
	data := c.take(size)
	common.augment(augmentation, &data)
	if data.Failed() {
		*c = data
	}
	common.program = *c
	return common
}

func (common *cie) augment(letters string, data *reader) {
	for _, letter := range letters {
		switch letter {
		case 'R':
			common.pointers = encoding(data.Fixed(1))
		case 'L': // the encoding of exception tables
			data.Fixed(1)
		case 'P': // the personality routine
			if e := encoding(data.Fixed(1)); e != omitted {
				data.pointer(e&^indirect, 0)
			}
		case 'S':
			common.signal = true
		case 'B', 'G': // arm64's second signing key and tagged stacks change no rule
		default:
			data.Fail(fault.Unsupported.Errorf("augmentation %q", letter))
		}
	}
}
