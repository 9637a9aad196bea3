package dieindex

import (
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/dwarflab"
)

// indexed returns a program that has the section.
func indexed(t testing.TB, section string) dwarflab.Memory {
	spec := lab.Spec{Name: "indexed", Compiler: lab.Clang, Flags: []string{"-gdwarf-5", "-gpubnames"}, Text: map[string]string{
		"a.cc": "int early; int main() { return early; }",
		"b.cc": "namespace Outer { thread_local int Late = 1; }",
	}}
	if section == ".gdb_index" {
		spec.Flags, spec.LinkFlags = []string{"-ggnu-pubnames"}, []string{"-fuse-ld=lld", "-Wl,--gdb-index"}
	}
	path := lab.Build(t, spec).Path
	content := dwarflab.Open(t, path).Section(section)
	data, err := content.Slice(0, content.Size())
	check(t, err)
	return dwarflab.Load(t, path).With(section, object.Bytes(slices.Clone(data)))
}

var accelerators = []string{".debug_names", ".gdb_index"}

func TestSuggestNeedsNoScan(t *testing.T) {
	for _, section := range accelerators {
		x := open(t, indexed(t, section), object.NoStore{})
		got := slices.Concat(slices.Collect(x.Suggest("Late", "Outer::Late"))...)
		absent := slices.Collect(x.Suggest("late", "outer::late"))
		scanned := x.tableFor(Variables).covered()
		if want := gather(t, x.Lookup(Variables, "Late")); len(got) != 1 || !slices.Equal(got, want) || len(absent) != 0 || scanned != 0 {
			t.Errorf("%s: got %v and %v after %d units, want %v", section, got, absent, scanned, want)
		}
	}
}

func FuzzAccelerators(f *testing.F) {
	programs := []dwarflab.Memory{indexed(f, accelerators[0]), indexed(f, accelerators[1])}
	for i := range uint(400) {
		f.Add(i, i/2, []byte{byte(i * 37)})
	}
	f.Fuzz(func(t *testing.T, which, offset uint, patch []byte) {
		program, section := programs[which%2], accelerators[which%2]
		data := slices.Clone(program.Bytes(section))
		copy(data[offset%uint(len(data)):], patch)
		x := open(t, program.With(section, object.Bytes(data)), object.NoStore{})
		got := slices.Concat(slices.Collect(x.Suggest("Late", "Outer::Late"))...)
		if want := gather(t, x.Lookup(Variables, "Late")); len(want) != 1 || len(got) > 0 && !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
