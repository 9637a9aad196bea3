package die_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/dwarflab"
)

var check = dwarflab.Check

func open(t testing.TB, source object.DWARF) *die.Data {
	t.Helper()
	data, err := die.Open(source, nil)
	check(t, err)
	return data
}

// each visits every entry of every unit.
func each(t testing.TB, data *die.Data, visit func(*die.Entry)) {
	t.Helper()
	var walk func(*die.Entry)
	walk = func(e *die.Entry) {
		visit(e)
		for child, err := range e.Children() {
			check(t, err)
			walk(child)
		}
	}
	for unit, err := range data.Units() {
		check(t, err)
		walk(unit.Root)
	}
}

func TestAgreesWithDebugDwarf(t *testing.T) {
	formats := []dwarflab.Format{{
		Name: "4-byte-addresses", Compiler: lab.Clang,
		Flags: "--target=i386-linux-gnu -nostdlib -Wl,-e,main,--unresolved-symbols=ignore-all -fno-rtti -static",
	}}
	for _, name := range strings.Fields("gcc-5 gcc-2 gcc-dwz gcc-lto clang-5 clang-3 clang-lto") {
		formats = append(formats, dwarflab.Named(name))
	}
	for _, format := range formats {
		t.Run(format.Name, func(t *testing.T) {
			program := format.Build(t)
			file, err := elf.Open(program.Path)
			check(t, err)
			defer file.Close()
			oracle, err := file.DWARF()
			check(t, err)
			compareAll(t, open(t, dwarflab.Load(t, program.Path)), oracle)
		})
	}
}

func compareAll(t *testing.T, data *die.Data, oracle *dwarf.Data) {
	var parents []die.Ref
	count := 0
	for r := oracle.Reader(); ; {
		want, err := r.Next()
		if check(t, err); want == nil {
			break
		}
		if want.Tag == 0 {
			parents = parents[:len(parents)-1]
			continue
		}
		got, err := data.Entry(die.Ref(want.Offset))
		check(t, err)
		parent, err := got.Parent()
		check(t, err)
		if got.Tag != want.Tag || (parent == nil) != (len(parents) == 0) || parent != nil && parent.Ref != parents[len(parents)-1] {
			t.Fatalf("%v is a %v below %v; want a %v below %v", got.Ref, got.Tag, parent, want.Tag, parents)
		}
		for _, field := range want.Field {
			compareField(t, got, field)
		}
		compareRanges(t, got, oracle, want)
		if want.Tag == dwarf.TagCompileUnit {
			compareLines(t, data, got.Unit, oracle, want)
		}
		if count++; want.Children {
			parents = append(parents, got.Ref)
		}
	}
	each(t, data, func(*die.Entry) { count-- })
	if count != 0 {
		t.Errorf("Children misses %d entries", count)
	}
}

func compareField(t *testing.T, e *die.Entry, field dwarf.Field) {
	var got any
	switch want := field.Val.(type) {
	case string:
		got = e.String(field.Attr)
	case bool:
		got = e.Flag(field.Attr)
	case []byte:
		got, _ = e.Block(field.Attr)
	case dwarf.Offset:
		target, err := e.Follow(field.Attr)
		check(t, err)
		got = dwarf.Offset(target.Ref)
	default:
		if field.Class == dwarf.ClassLocList || field.Class == dwarf.ClassRngList {
			return // indexes, which other tests resolve
		}
		n, _ := e.Uint(field.Attr)
		if got = n; fmt.Sprintf("%T", want) == "int64" {
			got = int64(n)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(field.Val) {
		t.Errorf("%v: %v is %v, want %v", e.Ref, field.Attr, got, field.Val)
	}
}

// firstCode is below all real code, and above anything that is relative to a tombstone.
const firstCode = 0x400

func compareRanges(t *testing.T, e *die.Entry, oracle *dwarf.Data, entry *dwarf.Entry) {
	got, err := e.Ranges()
	check(t, err)
	want, err := oracle.Ranges(entry)
	check(t, err)
	if want = slices.DeleteFunc(want, func(r [2]uint64) bool { return r[0] < firstCode || r[0] >= r[1] }); !slices.Equal(got, want) {
		t.Errorf("%v: ranges are %#x, want %#x", e.Ref, got, want)
	}
}

func compareLines(t *testing.T, data *die.Data, unit *die.Unit, oracle *dwarf.Data, root *dwarf.Entry) {
	table, err := unit.Lines()
	check(t, err)
	reader, err := oracle.LineReader(root)
	check(t, err)
	for previous := (dwarf.LineEntry{EndSequence: true}); reader != nil; {
		var next dwarf.LineEntry
		if err := reader.Next(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if !previous.EndSequence && previous.Address < next.Address {
			got, ok := table.At(next.Address - 1)
			if direct, found, err := unit.LineAt(next.Address - 1); direct != got || found != ok || err != nil {
				t.Fatalf("LineAt gives %+v, %v, %v; the table has %+v", direct, found, err, got)
			}
			want := die.Row{
				Address: previous.Address, File: got.File, Line: previous.Line, Column: previous.Column,
				IsStmt: previous.IsStmt, PrologueEnd: previous.PrologueEnd,
			}
			owner, err := data.UnitAt(previous.Address)
			check(t, err)
			if live := previous.Address >= firstCode; ok != live || (owner != nil) != live ||
				live && (got != want || path.Base(got.File) != path.Base(previous.File.Name)) {
				t.Fatalf("row %+v in unit %p; want %+v in %s", got, owner, want, previous.File.Name)
			}
		}
		previous = next
	}
}

// describeCode lists what a stack trace needs, for each instruction of the function other.
func describeCode(t *testing.T, data *die.Data) []string {
	var facts []string
	each(t, data, func(e *die.Entry) {
		ranges, err := e.Ranges()
		check(t, err)
		merged, err := e.Merged()
		check(t, err)
		if merged.String(dwarf.AttrName) != "other" || len(ranges) == 0 {
			return
		}
		lines, err := e.Unit.Lines()
		check(t, err)
		facts = append(facts, path.Base(merged.DeclFile()), path.Base(e.Unit.Name))
		for pc := ranges[0][0]; pc < ranges[0][1]; pc++ {
			if unit, err := data.UnitAt(pc); unit != e.Unit {
				t.Fatalf("the unit at %#x is %p, %v", pc, unit, err)
			}
			row, _ := lines.At(pc)
			facts = append(facts, fmt.Sprint(pc-ranges[0][0], path.Base(row.File), row.Line, describeScope(t, e, pc)))
		}
	})
	return facts
}

func describeScope(t *testing.T, scope *die.Entry, pc uint64) (facts []string) {
	for child, err := range scope.Children() {
		check(t, err)
		name, err := child.Name()
		check(t, err)
		ranges, err := child.Ranges()
		check(t, err)
		if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] }) {
			facts = append(facts, "in "+string(name))
			facts = append(facts, describeScope(t, child, pc)...)
		}
		location, err := child.Location(dwarf.AttrLocation, pc)
		if check(t, err); len(location) == 1 { // only registers are spelled alike in all versions
			facts = append(facts, fmt.Sprintf("%s@%x", name, location))
		}
	}
	slices.Sort(facts)
	return facts
}

func TestEveryFormatDescribesTheSameCode(t *testing.T) {
	dwarflab.Each(t, func(t *testing.T, format dwarflab.Format) {
		got := describeCode(t, open(t, dwarflab.Open(t, format.Build(t).Path)))
		if all := strings.Join(got, "\n"); !strings.Contains(all, "total@") || !strings.Contains(all, "in inline_counter") || got[0] != "other.cpp" {
			t.Fatalf("the description lacks a location list, an inlined call or its file:\n%s", all)
		}
		want := describeCode(t, open(t, dwarflab.Open(t, dwarflab.Named(string(format.Compiler)+"-5").Build(t).Path)))
		if !strings.HasSuffix(format.Name, "lto") && !slices.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestRefsHoldInAnotherRun(t *testing.T) {
	dwarflab.Each(t, func(t *testing.T, format dwarflab.Format) {
		program := format.Build(t).Path
		later := open(t, dwarflab.Open(t, program))
		each(t, open(t, dwarflab.Open(t, program)), func(e *die.Entry) {
			again, err := later.Entry(e.Ref)
			check(t, err)
			want, err := e.Name()
			check(t, err)
			if got, err := again.Name(); !bytes.Equal(got, want) || again.Tag != e.Tag || again.Ref != e.Ref {
				t.Fatalf("%v was %v %s, and is now %v %s, %v", e.Ref, e.Tag, want, again.Tag, got, err)
			}
			_, err = again.Follow(dwarf.AttrType)
			check(t, err)
		})
	})
}

func TestPartialUnitsKnowTheirImporters(t *testing.T) {
	var most []string
	for unit, err := range open(t, dwarflab.Open(t, dwarflab.Named("gcc-dwz-shared").Build(t).Path)).Units() {
		check(t, err)
		var names []string
		for importer, err := range unit.Importers() {
			check(t, err)
			names = append(names, importer.Name)
		}
		if unit.IsPartial() && len(names) > len(most) {
			most = names
		}
	}
	if !slices.Equal(most, []string{"other.cpp", "shapes.cpp"}) {
		t.Errorf("the most shared unit is imported by %q", most)
	}
}

// Only in a unit of some size does Parent follow sibling links.
func TestParentsInALargeUnit(t *testing.T) {
	var source strings.Builder
	for space, structs := range []int{1, 300, 3, 300} {
		fmt.Fprintf(&source, "namespace outer { namespace n%d {\n", space)
		for i := range structs {
			fmt.Fprintf(&source, "struct S%d { struct Inner { enum { a, b } e; } inner; int n; } v%[1]d;\n", i)
		}
		source.WriteString("} }\n")
	}
	program := lab.Build(t, lab.Spec{Name: "large", Text: map[string]string{"large.cpp": source.String() + "int main() {}\n"}})
	data := open(t, dwarflab.Load(t, program.Path))
	count := 0
	each(t, data, func(e *die.Entry) {
		for child, err := range e.Children() {
			check(t, err)
			parent, err := child.Parent()
			if check(t, err); parent.Ref != e.Ref {
				t.Fatalf("%v has the parent %v, want %v", child.Ref, parent.Ref, e.Ref)
			}
			count++
		}
	})
	if count < 4000 {
		t.Errorf("only %d entries", count)
	}
}
