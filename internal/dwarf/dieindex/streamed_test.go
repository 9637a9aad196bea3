package dieindex

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/dwarflab"
)

// streamedSection makes a small section act as a large compressed one, and counts what is sliced from it.
type streamedSection struct {
	object.Section
	largest *uint64
}

func (s streamedSection) Stream(off uint64) io.ReadCloser {
	data, _ := s.Section.Slice(off, s.Size()-off) // a failure reads as a short section
	return io.NopCloser(bytes.NewReader(data))
}

func (s streamedSection) Slice(off, n uint64) ([]byte, error) {
	if s.largest != nil {
		*s.largest = max(*s.largest, n)
	}
	return s.Section.Slice(off, n)
}

type streamed struct {
	object.DWARF
	store   dwarflab.Store
	largest *uint64 // of .debug_info
}

func (s streamed) Store() object.Store { return s.store }

func (s streamed) Section(name string) object.Section {
	switch section := s.DWARF.Section(name); {
	case section == nil:
		return nil
	case name == ".debug_info":
		return streamedSection{section, s.largest}
	default:
		return streamedSection{Section: section}
	}
}

// describe lists the entries of a kind with their ancestors.
func describe(t *testing.T, x *Index, kind Kind) (lines []string) {
	for named, err := range x.All(kind) {
		check(t, err)
		line := named.Name
		e, err := x.data.Entry(named.Ref)
		for ; e != nil; e, err = e.Parent() {
			line += " " + e.Ref.String()
		}
		check(t, err)
		lines = append(lines, line)
	}
	return lines
}

func TestStreamedFileGivesTheSameIndex(t *testing.T) {
	dwarflab.Each(t, func(t *testing.T, format dwarflab.Format) {
		source, store := dwarflab.Open(t, format.Build(t).Path), dwarflab.Store{}
		plain, partial := open(t, source, object.NoStore{}), open(t, streamed{DWARF: source, store: store}, store)
		partial.ExpectTypes()
		for range partial.All(Variables) {
			break
		}
		partial.Close()
		for _, run := range []string{"resumed", "warm"} {
			x := open(t, streamed{DWARF: source, store: store}, store)
			for kind := range kindCount {
				if got, want := describe(t, x, kind), describe(t, plain, kind); !slices.Equal(got, want) {
					t.Errorf("%s %v: got %q, want %q", run, kind, got, want)
				}
			}
			x.Close()
		}
	})
}

func TestLargeUnitIsReadInPieces(t *testing.T) {
	const source = "#include <map>\n#include <string>\nthread_local std::map<std::string, int> counts;\nint main() { return counts[\"a\"]; }"
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		file, store := dwarflab.Open(t, lab.Build(t, lab.Spec{Text: map[string]string{"large.cc": source}, Compiler: compiler}).Path), dwarflab.Store{}
		want := describe(t, open(t, file, object.NoStore{}), Types)
		first := open(t, streamed{DWARF: file, store: store}, store)
		gather(t, first.Lookup(Types, "absent"))
		first.Close()
		var largest uint64
		x := open(t, streamed{file, store, &largest}, store)
		if got := describe(t, x, Types); !slices.Equal(got, want) || largest > x.data.Size()/3 {
			t.Errorf("%s: %d types of %d, with a read of %d bytes of %d", compiler, len(got), len(want), largest, x.data.Size())
		}
	}
}

func TestSweepResumesWithoutRepeats(t *testing.T) {
	memory := many(t)
	source := streamed{DWARF: memory, store: memory.Stored}
	for _, last := range []int{2, 17, manyUnits - 1} {
		x := open(t, source, memory.Stored)
		var refs []die.Ref
		for found, err := range x.Lookup(Variables, "each") {
			if check(t, err); len(refs) > last {
				break
			}
			refs = append(refs, found...)
		}
		if x.Close(); len(slices.Compact(slices.Sorted(slices.Values(refs)))) != last+1 {
			t.Errorf("up to unit %d: %v", last, refs)
		}
	}
}

func TestAbridgedStringsAgreeWithTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"_Z", "<", ">", "operator", "(", ")::", "{anonymous}", "lambda", "6Thread", "E", "vector", " ", "\x00", ">\x00", "\x00_Z"}
	var text []byte
	for len(text) < 5<<pageBits {
		text = append(text, pieces[random.IntN(len(pieces))]...)
	}
	text = fmt.Appendf(text, "\x00%s<int>\x00last", strings.Repeat("x", 2*maxString+100))
	section, told := object.Bytes(text), 0
	a := newAbridged(streamedSection{Section: section})
	for offset := uint64(0); offset < section.Size()+2; offset += 1 + offset/(5<<pageBits)*4999 {
		got, ok := a.digest(offset)
		name, err := section.CString(offset)
		if ok && (err != nil || got != digestOf(name)) || a.isMangled(offset) && !bytes.HasPrefix(name, []byte("_Z")) {
			t.Fatalf("%.80q at %d gives %+v", name, offset, got)
		} else if ok {
			told++
		}
		if offset%100_000 == 0 {
			a.pause()
		} else if offset == 150_000 {
			a.forget()
		}
	}
	if told < 1<<pageBits {
		t.Errorf("it tells only %d offsets", told)
	}
}
