package die_test

import (
	"context"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab/dwarflab"
)

// holed is a huge section of zeros, but for its first and last bytes.
type holed struct {
	object.Bytes // the first
	tailAt       uint64
	tail         object.Bytes
}

func (h holed) Size() uint64 { return h.tailAt + h.tail.Size() }

func (h holed) Slice(offset, n uint64) ([]byte, error) {
	if offset >= h.tailAt {
		return h.tail.Slice(offset-h.tailAt, n)
	}
	return h.Bytes.Slice(offset, n)
}

func (h holed) CString(offset uint64) ([]byte, error) { return h.tail.CString(offset - h.tailAt) }

// unit64 is the header of a 64-bit DWARF 5 unit whose entries take size bytes.
func unit64(size uint64) []byte {
	header := binary.LittleEndian.AppendUint64([]byte{0xff, 0xff, 0xff, 0xff}, 12+size)
	return append(header, 5, 0, 1, 8, 0, 0, 0, 0, 0, 0, 0, 0)
}

const header64 = 24

// Code 1 is a unit; code 300 is a variable with a name by offset and a specification by address.
var abbrevs = object.Bytes{1, 0x11, 1, 0, 0, 0xac, 2, 0x34, 0, 0x03, 0x0e, 0x47, 0x10, 0, 0, 0}

func variable(name, specification uint64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte{0xac, 2}, name), specification)
}

func TestOffsetsPastFourGiB(t *testing.T) {
	const far = 5 << 30
	const ref = far + header64 + 1
	entries := slices.Concat([]byte{1}, variable(far, ref), []byte{0})
	data := open(t, dwarflab.Memory{Sections: map[string]object.Section{
		".debug_abbrev": abbrevs,
		".debug_str":    holed{tailAt: far, tail: object.Bytes("distant\x00")},
		".debug_info":   holed{append(unit64(far-header64), make([]byte, 64)...), far, append(unit64(uint64(len(entries))), entries...)},
	}})
	e, err := data.Entry(ref)
	check(t, err)
	target, err := e.Follow(dwarf.AttrSpecification)
	check(t, err)
	if name := e.String(dwarf.AttrName); name != "distant" || target.Ref != ref || !e.Unit.Is64 {
		t.Errorf("got %q, which refers to %v", name, target.Ref)
	}
	if _, err := e.Merged(); !errors.Is(err, fault.Unreadable) || !strings.Contains(err.Error(), ".debug_info+0x140000019") {
		t.Errorf("an entry that is its own specification gives %v", err)
	}
}

func TestDamageIsNamed(t *testing.T) {
	unit := func(entries ...byte) []byte { return append(unit64(uint64(len(entries))), entries...) }
	for want, info := range map[string][]byte{
		"runs past the end of the section": unit64(100),
		"abbreviation":                     unit(1, 9),
		"runs past the end of its unit":    unit(1, 0xac, 2, 0),
		"version 9":                        {7, 0, 0, 0, 9, 0, 0, 0, 0, 0, 8},
		"nested more than":                 unit(slices.Repeat([]byte{1}, 20000)...),
	} {
		data := open(t, dwarflab.Memory{Sections: map[string]object.Section{".debug_abbrev": abbrevs, ".debug_info": object.Bytes(info)}})
		var failure error
		for unit, err := range data.Units() {
			if failure = err; err == nil {
				failure = unit.Scan(func(*die.Abbrev) die.Action { return die.Descend }, nil)
			}
		}
		if got := fmt.Sprint(failure); !strings.HasPrefix(got, "memory: .debug_info+0x") || !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestInterruptionIsVisibleAndForgotten(t *testing.T) {
	memory := dwarflab.Load(t, dwarflab.Named("gcc-5").Build(t).Path)
	var function *die.Entry
	var failure error
	guard := func(name string) object.Section {
		return dwarflab.Guarded{Section: memory.Sections[name], Before: func(_, _ uint64) error { return failure }}
	}
	data := open(t, memory.With(".debug_str", guard(".debug_str")).With(".debug_line", guard(".debug_line")))
	each(t, data, func(e *die.Entry) {
		if e.String(dwarf.AttrName) == "locals" {
			function = e
		}
	})
	failure = context.Canceled
	if name, file := function.String(dwarf.AttrName), function.DeclFile(); name != die.Unreadable || file != die.Unreadable || fault.CodeOf(function.Err()) != fault.Interrupted {
		t.Errorf("got %q in %q, with %v", name, file, function.Err())
	}
	failure = nil
	if file := function.DeclFile(); !strings.HasSuffix(file, "/shapes.cpp") {
		t.Errorf("afterwards the file is %q", file)
	}
}

func TestUnitAtReadsOnlyWhatItNeeds(t *testing.T) {
	for _, name := range []string{"gcc-5", "clang-5"} {
		memory := dwarflab.Load(t, dwarflab.Named(name).Build(t).Path)
		var first *die.Unit
		for unit, err := range open(t, memory).Units() {
			check(t, err)
			first = unit
			break
		}
		ranges, err := first.Ranges()
		check(t, err)
		memory.Stored = dwarflab.Store{}
		guarded := memory.With(".debug_info", dwarflab.Guarded{Section: memory.Sections[".debug_info"], Before: func(offset, n uint64) error {
			if offset+n > first.Position() {
				t.Errorf("%s: read %d bytes at %#x, past the first unit", name, n, offset)
			}
			return nil
		}})
		for _, run := range []string{"cold", "warm"} {
			if unit, err := open(t, guarded).UnitAt(ranges[0][0]); err != nil || unit.Name != first.Name {
				t.Errorf("%s, %s: got %v, %v", name, run, unit, err)
			}
		}
		for _, source := range []object.DWARF{memory, guarded} {
			if unit, err := open(t, source).UnitAt(1 << 40); unit != nil || err != nil {
				t.Errorf("%s: an address outside the code gives %v, %v", name, unit, err)
			}
		}
	}
}

// exercise asks everything, and requires only that each failure has a reason.
func exercise(t *testing.T, source object.DWARF) {
	note := func(_ any, err error) {
		if err != nil && fault.CodeOf(err) == fault.Failed {
			t.Errorf("an error has no code: %v", err)
		}
	}
	data := open(t, source)
	note(data.UnitAt(0x1200))
	for unit, err := range data.Units() {
		if note(nil, err); err != nil {
			continue
		}
		note(unit.Lines())
		note(nil, unit.Scan(func(*die.Abbrev) die.Action { return die.Visit | die.Descend }, func(e *die.Entry, _ []die.Ancestor) error {
			note(e.Name())
			note(e.Parent())
			note(e.Merged())
			note(e.Ranges())
			note(e.IsTemplate())
			note(e.Follow(dwarf.AttrType))
			note(e.Location(dwarf.AttrLocation, 0x1200))
			e.Constant(8)
			note(e.DeclFile(), e.Err())
			return nil
		}))
	}
}

func FuzzDamagedSections(f *testing.F) {
	packaged := dwarflab.Named("clang-5-dwp-types").Build(f).Path
	programs := []dwarflab.Memory{dwarflab.Load(f, packaged, packaged+".dwp")}
	for _, name := range []string{"gcc-2", "gcc-5-types-64", "gcc-dwz", "clang-5"} {
		programs = append(programs, dwarflab.Load(f, dwarflab.Named(name).Build(f).Path))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		f.Add(random.Uint(), random.Uint(), random.Uint()>>(56*random.UintN(2)), binary.AppendUvarint(nil, random.Uint64()>>random.UintN(64)))
	}
	f.Fuzz(func(t *testing.T, program, section, offset uint, patch []byte) {
		exercise(t, programs[program%uint(len(programs))].Damaged(section, offset, patch))
	})
}
