package dietype_test

import (
	"debug/dwarf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/dwarflab"
)

var check = dwarflab.Check

type program struct {
	*testing.T
	data   *die.Data
	index  *dieindex.Index
	loader *dietype.Loader
}

func open(t *testing.T, source object.DWARF) *program {
	data, err := die.Open(source, nil)
	check(t, err)
	p := &program{T: t, data: data, index: dieindex.New(data, object.NoStore{}, nil)}
	p.loader = dietype.New(data, func(name string, _ *die.Entry) (*ctype.Type, error) {
		return p.loader.Type(p.entry(dieindex.Types, name))
	})
	return p
}

func (p *program) entry(kind dieindex.Kind, name string) *die.Entry {
	for refs, err := range p.index.Lookup(kind, name) {
		check(p, err)
		e, err := p.data.Entry(refs[0])
		check(p, err)
		e, err = e.Merged()
		check(p, err)
		return e
	}
	p.Fatalf("%v has no %s", kind, name)
	return nil
}

func (p *program) typeOf(variable string) *ctype.Type {
	name, indirect := strings.CutPrefix(variable, "*")
	t, err := p.loader.TypeOf(p.entry(dieindex.Variables, name))
	if check(p, err); indirect {
		return t.Elem
	}
	return t
}

func (p *program) body(t *ctype.Type) *ctype.Definition {
	def, err := t.Definition()
	check(p, err)
	return def
}

func (p *program) size(t *ctype.Type) uint64 {
	size, err := t.Sizeof()
	check(p, err)
	return size
}

// fields flattens bases and anonymous members.
func (p *program) fields(t *ctype.Type, offset uint64, all map[string]ctype.Field) map[string]ctype.Field {
	for _, base := range p.body(t).Bases {
		p.fields(base.Type, offset+base.Offset, all)
	}
	for _, field := range p.body(t).Fields {
		if field.Offset += offset; field.Name == "" {
			p.fields(field.Type, field.Offset, all)
		}
		all[field.Name] = field
	}
	return all
}

func (p *program) field(variable, name string) ctype.Field {
	field, ok := p.fields(p.typeOf(variable), 0, map[string]ctype.Field{})[name]
	if !ok {
		p.Fatalf("%s has no member %s", variable, name)
	}
	return field
}

func reports(t *testing.T, built *lab.Program) []string {
	output, err := exec.Command(built.Path).Output()
	check(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestLayoutsAreWhatTheProgramReports(t *testing.T) {
	dwarflab.Each(t, func(t *testing.T, format dwarflab.Format) {
		built := format.Build(t)
		p := open(t, dwarflab.Open(t, built.Path))
		for _, want := range reports(t, built) {
			subject := strings.Fields(want)[0]
			variable, name, isField := strings.Cut(subject, ".")
			got := fmt.Sprintf("%s size %d", subject, p.size(p.typeOf(variable)))
			if isField {
				f := p.field(variable, name)
				if got = fmt.Sprintf("%s offset %d size %d", subject, f.Offset, p.size(f.Type)); f.BitSize > 0 {
					got = fmt.Sprintf("%s bit %d width %d", subject, 8*f.Offset+uint64(f.BitOffset), f.BitSize)
				}
			}
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func TestCPlusPlus(t *testing.T) {
	dwarflab.Each(t, func(t *testing.T, format dwarflab.Format) {
		p := open(t, dwarflab.Open(t, format.Build(t).Path))
		expect := func(want string, got ...any) {
			t.Helper()
			if text := strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(got...)), "long int", "long"); text != want {
				t.Errorf("got %s, want %s", text, want)
			}
		}
		member := func(name string) *ctype.Type { return p.field("*shapes", name).Type }
		point := "outer::Point"
		if format.Compiler == lab.GCC && (strings.Contains(format.Name, "types") || strings.Contains(format.Name, "dwz")) {
			point = "outer::v2::Point" // the unit that holds it does not say that v2 is inline
		}
		expect(point+" Hidden int &", p.typeOf("point"), p.typeOf("hidden"), p.typeOf("reference"))
		expect("outer::Pool<int, 3> Pack<char, long>", p.typeOf("pool"), p.typeOf("pack"))
		expect("const char *const[2] int (*)(char, ...) long[]", member("names"), member("callback"), member("flexible"))
		expect("int Right::* int (Left::*)() 2 3", member("data_member"), member("method"), member("grid").Len, member("grid").Elem.Len)
		expect("true true", member("letter").Kind == ctype.Char, member("null").Underlying().Kind == ctype.Pointer)
		expect("24", p.size(member("opaque").Elem))
		expect("[{red 0} {green 200} {blue -70000}] true", p.body(p.typeOf("color")).Enumerators, p.typeOf("color").Signed)
		expect("[{top 4294967295}] false", p.body(p.typeOf("wide")).Enumerators, p.typeOf("wide").Signed)
		expect("[{T int false 0} {N int true 3}]", p.body(p.typeOf("pool")).Arguments)
		expect("[{Ts char false 0} {Ts long false 0}]", p.body(p.typeOf("pack")).Arguments)
		nested, _ := p.body(p.typeOf("pool")).Nested("value_type")
		expect("outer::Pool<int, 3>::value_type int", nested, nested.Underlying())
		bases := p.body(p.typeOf("both")).Bases
		expect("true false", p.body(bases[0].Type).Polymorphic, p.body(bases[1].Type).Polymorphic)
		expect("false true", bases[1].Locate != nil, p.body(p.typeOf("diamond")).Bases[0].Locate != nil)
		for _, static := range p.body(p.typeOf("statics")).Statics {
			expect(map[string]string{"answer": "d6ffffff", "half": "000000000000e03f"}[static.Name], hex.EncodeToString(static.Const))
		}
	})
}

func TestRustVariants(t *testing.T) {
	built := lab.Build(t, lab.Spec{Sources: []string{"enums.rs"}})
	p := open(t, dwarflab.Open(t, built.Path))
	for _, line := range reports(t, built) {
		words := strings.Fields(line)
		memory, err := hex.DecodeString(words[2])
		check(t, err)
		enum := p.typeOf(words[0])
		variants := p.body(enum).Variants
		chosen := slices.IndexFunc(variants.Cases, func(c ctype.Variant) bool { return c.Default })
		if variants.Tag != nil {
			var tag [16]byte
			copy(tag[:], memory[variants.Tag.Offset:][:p.size(variants.Tag.Type)])
			for i, c := range variants.Cases {
				if !c.Default && c.Tag == binary.LittleEndian.Uint64(tag[:]) && c.TagHigh == binary.LittleEndian.Uint64(tag[8:]) {
					chosen = i
				}
			}
		}
		if chosen < 0 || variants.Cases[chosen].Name != words[1] || !enum.Rust || p.size(enum) != uint64(len(memory)) {
			t.Errorf("%s: case %d of %+v, in a %s", line, chosen, variants, enum)
		}
	}
}

// synthetic makes a unit of entries that each take nine bytes: a pointer, a typedef or a const
// of a type, or a pointer to a member, which names two.
func synthetic(entries ...[3]uint32) object.DWARF {
	info := []byte{0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 1}
	for _, e := range entries {
		info = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(append(info, byte(e[0])), 12+9*e[1]), 12+9*e[2])
	}
	info = append(info, 6, 0)
	binary.LittleEndian.PutUint32(info, uint32(len(info)-4))
	abbrevs := []byte{1, 0x11, 1, 0, 0, 6, byte(dwarf.TagUnspecifiedType), 0, 0, 0}
	for i, tag := range []dwarf.Tag{dwarf.TagPointerType, dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagPtrToMemberType} {
		abbrevs = append(abbrevs, byte(pointer+i), byte(tag), 0, byte(dwarf.AttrType), 0x13, byte(dwarf.AttrContainingType), 0x13, 0, 0)
	}
	return dwarflab.Memory{Sections: map[string]object.Section{".debug_info": object.Bytes(info), ".debug_abbrev": object.Bytes(append(abbrevs, 0))}}
}

const (
	pointer = iota + 2
	typedef
	constant
	memberPointer
)

func TestAbsurdTypesAreRefused(t *testing.T) {
	chain := func(code, length uint32) (entries [][3]uint32) {
		for i := range length {
			entries = append(entries, [3]uint32{code, i + 1, i + 1})
		}
		return entries
	}
	for name, test := range map[string]struct {
		entries [][3]uint32
		want    error
	}{
		"long but sane": {chain(pointer, 100), nil},
		"cyclic":        {[][3]uint32{{typedef, 1}, {constant, 0}}, fault.Unreadable},
		"deep":          {chain(pointer, 10000), fault.Unreadable},
		"exponential":   {chain(memberPointer, 100), fault.Unreadable},
	} {
		p := open(t, synthetic(test.entries...))
		e, err := p.data.Entry(12)
		check(t, err)
		if _, err := p.loader.Type(e); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzDamagedTypes(f *testing.F) {
	memory := dwarflab.Load(f, dwarflab.Named("clang-5-simple-64").Build(f).Path)
	for i := range uint(60) {
		f.Add(i%2 == 0, i*97, []byte{byte(i * 37)})
	}
	f.Fuzz(func(t *testing.T, inAbbrevs bool, offset uint, patch []byte) {
		name := map[bool]string{true: ".debug_abbrev", false: ".debug_info"}[inAbbrevs]
		section := slices.Clone(memory.Bytes(name))
		copy(section[offset%uint(len(section)):], patch)
		p := open(t, memory.With(name, object.Bytes(section)))
		loader := dietype.New(p.data, nil)
		for named, err := range p.index.All(dieindex.Types) {
			if err != nil {
				return
			}
			e, err := p.data.Entry(named.Ref)
			check(t, err)
			loaded, err := loader.Type(e)
			if err == nil {
				_, _ = loaded.Sizeof()
				_, err = loaded.Definition()
				_ = loaded.String()
			}
			if err != nil && fault.CodeOf(err) == fault.Failed {
				t.Errorf("an error has no code: %v", err)
			}
		}
	})
}
