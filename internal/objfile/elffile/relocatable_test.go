package elffile

import (
	"bytes"
	stddwarf "debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
)

func contents(d object.DWARF, name string) []byte {
	section := d.Section(name)
	if section == nil {
		return nil
	}
	return must(section.Slice(0, section.Size()))
}

// locations returns each variable's location, as debug/dwarf reads it from our sections.
func locations(f *File) map[string][]byte {
	d := must(f.DWARF())
	data := must(stddwarf.New(contents(d, ".debug_abbrev"), nil, nil, contents(d, ".debug_info"), nil, nil, nil, contents(d, ".debug_str")))
	found := map[string][]byte{}
	for reader := data.Reader(); ; {
		entry := must(reader.Next())
		if entry == nil {
			return found
		}
		if entry.Tag == stddwarf.TagVariable {
			found[entry.Val(stddwarf.AttrName).(string)], _ = entry.Val(stddwarf.AttrLocation).([]byte)
		}
	}
}

func TestRelocatableObject(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"gcc":                    {},
		"gcc, split, compressed": {Flags: []string{"-fdata-sections", "-gz"}},
		"clang, split":           {Compiler: lab.Clang, Flags: []string{"-fdata-sections"}},
	} {
		spec.Sources, spec.Kind, spec.Arch, spec.Flags = []string{"one.c"}, lab.Object, lab.AMD64, append(spec.Flags, "-gdwarf-4")
		f := open(t, lab.Build(t, spec).Path, Options{})
		block, found := f.TLS(), locations(f)
		image := append(slices.Clone(block.Image), make([]byte, int(block.Size)-len(block.Image))...)
		for variable, initial := range map[string]string{"counter": "\x44\x33\x22\x11", "twin": "\x66\x55", "pinned": "\x08\x00\x00\x00", "zeroed": string(make([]byte, 24))} {
			symbol := only(t, f.Symbols(), variable)
			if operand := binary.LittleEndian.Uint64(found[variable][1:]); operand != symbol.Value || string(image[operand:][:symbol.Size]) != initial {
				t.Errorf("%s: %s is at %d by DWARF and %d by symbol, in %x", name, variable, operand, symbol.Value, image)
			}
		}
		greeting := make([]byte, 5)
		if err := f.ReadImage(binary.LittleEndian.Uint64(found["greeting"][1:]), greeting); err != nil || string(greeting) != "hello" {
			t.Errorf("%s: greeting = %q, %v", name, greeting, err)
		}
		uses := slices.DeleteFunc(slices.Collect(f.StaticRelocations()), func(r Relocation) bool { return r.Symbol != "counter" })
		if len(uses) != 1 {
			t.Fatalf("%s: uses of counter: %+v", name, uses)
		}
		if user, _ := f.Symbols().At(uses[0].Offset); user.Name != "one" || uses[0].Value != only(t, f.Symbols(), "counter").Value {
			t.Errorf("%s: %+v lies in %+v", name, uses[0], user)
		}
	}
}

// Before LLVM 23 no assembler writes R_AARCH64_TLS_DTPREL64, so this retypes an ABS64.
func TestARM64ThreadLocalRelocation(t *testing.T) {
	path := lab.Build(t, lab.Spec{Kind: lab.Object, Arch: lab.ARM64, Flags: []string{"-g0"}, Text: map[string]string{"tls.s": `
		.section .tbss,"awT",%nobits
		.balign 16
		.zero 4
		.globl late
late:	.zero 4
		.section .tdata,"awT"
		.word 1
		.section .debug_info
		.xword late + 2
`}}).Path
	data := slices.Clone(open(t, path, Options{}).data)
	binary.LittleEndian.PutUint32(data[oracle(t, path).Section(".rela.debug_info").Offset+8:], 1029)
	f := must(FromBytes("tls.o", data, Options{}))
	if got := binary.LittleEndian.Uint64(contents(must(f.DWARF()), ".debug_info")); got != 16+4+2 || f.TLS().Size != 24 || f.TLS().Align != 16 {
		t.Errorf("offset %d in %+v", got, f.TLS())
	}
}

func TestTypeUnitSectionsAreJoined(t *testing.T) {
	path := lab.Build(t, lab.Spec{Kind: lab.Object, Flags: []string{"-gdwarf-5", "-fdebug-types-section"}, Text: map[string]string{
		"types.cpp": "struct A { int a; }; struct B { long b; }; A a; B b;",
	}}).Path
	parts := slices.DeleteFunc(oracle(t, path).Sections, func(s *elf.Section) bool { return s.Name != ".debug_info" })
	rest := contents(must(open(t, path, Options{}).DWARF()), ".debug_info")
	for _, part := range parts {
		if !bytes.HasPrefix(rest, must(part.Data())[:8]) {
			t.Fatalf("no unit header where one belongs: %x", rest)
		}
		rest = rest[part.Size:]
	}
	if len(parts) != 3 || len(rest) != 0 {
		t.Errorf("%d parts, %d bytes left", len(parts), len(rest))
	}
}
