package dieindex

import (
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/dwarflab"
)

var check = dwarflab.Check

func open(t testing.TB, source object.DWARF, store object.Store) *Index {
	t.Helper()
	data, err := die.Open(source, nil)
	check(t, err)
	return New(data, store, nil)
}

func gather(t testing.TB, matches iter.Seq2[[]die.Ref, error]) (all []die.Ref) {
	t.Helper()
	for refs, err := range matches {
		check(t, err)
		all = append(all, refs...)
	}
	return all
}

func TestEveryFormat(t *testing.T) {
	dwarflab.Each(t, func(t *testing.T, format dwarflab.Format) {
		source, store := dwarflab.Open(t, format.Build(t).Path), dwarflab.Store{}
		var runs [2][]die.Ref
		for run := range runs {
			x := open(t, source, store)
			expect := func(kind Kind, least, most int, names string) {
				for name := range strings.FieldsSeq(names) {
					refs := gather(t, x.Lookup(kind, name))
					if runs[run] = append(runs[run], refs...); len(refs) < least || len(refs) > most {
						t.Errorf("%v has %s at %v, want %d to %d", kind, name, refs, least, most)
					}
				}
			}
			expect(Variables, 1, 4, "v1 v2 used bits in_function in_block in_local_class in_lambda in_inline")
			expect(Variables, 2, 4, "twin hidden")
			expect(Variables, 0, 0, "absent x argc Point")
			expect(Declarations, 1, 2, "answer") // gcc repeats it beside a type unit
			expect(Types, 1, 2, "Point Color Opaque Local int")
			expect(Types, 2, 3, "Pool Hidden")
			expect(Enumerators, 1, 2, "green top")
			expect(Functions, 1, 1, "main")
			expect(Functions, 2, 3, "inline_counter")
			expect(Functions, 0, 0, "discarded printf")
			if !strings.HasSuffix(format.Name, "lto") {
				expect(Variables, 0, 0, "on_stack total")
			}
			x.Close()
		}
		if !slices.Equal(runs[0], runs[1]) {
			t.Errorf("cold gives %v, warm gives %v", runs[0], runs[1])
		}
	})
}

func TestRepeatedTypesAreListedOnce(t *testing.T) {
	for _, name := range []string{"gcc-5", "clang-5"} {
		x := open(t, dwarflab.Open(t, dwarflab.Named(name).Build(t).Path), object.NoStore{})
		counts := map[string]int{}
		for named, err := range x.All(Types) {
			check(t, err)
			counts[named.Name]++
		}
		for full, want := range map[string]int{"Point": 1, "Pool<int, 3>": 1, "Pool": 0, "Hidden": 2, "value_type": 2, "int": 1} {
			if counts[full] != want {
				t.Errorf("%s: %s is listed %d times, want %d", name, full, counts[full], want)
			}
		}
	}
}

const manyUnits = 40

// many has units that each define the variable "each" and one of their own. The last has two
// whose names share a hash.
func many(t testing.TB) dwarflab.Memory {
	var info []byte
	for i := range manyUnits {
		names := []string{"each", fmt.Sprint("own", i)}
		if i == manyUnits-1 {
			names = append(names, colliding[:]...)
		}
		unit := []byte{4, 0, 0, 0, 0, 0, 8, 1}
		for _, name := range names {
			unit = append(unit, "\x02"+name+"\x00"...)
		}
		info = slices.Concat(info, []byte{byte(len(unit) + 1), 0, 0, 0}, unit, []byte{0})
	}
	if hash([]byte(colliding[0])) != hash([]byte(colliding[1])) {
		t.Fatal("the names do not collide")
	}
	return dwarflab.Memory{Stored: dwarflab.Store{}, Sections: map[string]object.Section{
		".debug_abbrev": object.Bytes{1, 0x11, 1, 0, 0, 2, 0x34, 0, 0x03, 0x08, 0, 0, 0},
		".debug_info":   object.Bytes(info),
	}}
}

// colliding differ by the CRC's polynomial.
var colliding = [2]string{"AAAAA", string([]byte{'A' ^ 0xf1, 'A' ^ 0x76, 'A' ^ 0xec, 'A' ^ 0x05, 'A' ^ 0x01})}

func TestPartialIndexIsSavedAndExtended(t *testing.T) {
	memory := many(t)
	covered := func() progress {
		s, _ := openStored(memory.Stored.Load("names-v2.variables"))
		return s.progress
	}
	x := open(t, memory, memory.Stored)
	for _, err := range x.Lookup(Variables, "own2") {
		check(t, err)
		break
	}
	if x.Close(); covered() != (progress{units: 3}) {
		t.Errorf("stopping in the third unit saves %+v", covered())
	}
	x = open(t, memory, memory.Stored)
	if refs := gather(t, x.Lookup(Variables, "each")); len(refs) != manyUnits || !slices.IsSorted(refs) || covered() != (progress{manyUnits, true}) {
		t.Errorf("got %v, and saved %+v", refs, covered())
	}
	reads := 0
	guarded := memory.With(".debug_info", dwarflab.Guarded{Section: memory.Sections[".debug_info"], Before: func(_, _ uint64) error { reads++; return nil }})
	if refs := gather(t, open(t, guarded, memory.Stored).Lookup(Variables, colliding[0])); len(refs) != 1 || reads > 2 {
		t.Errorf("a warm lookup gives %v after %d reads", refs, reads)
	}
}

func TestLookupsNest(t *testing.T) {
	x, count := open(t, many(t), object.NoStore{}), 0
	for named, err := range x.All(Variables) {
		check(t, err)
		if count++; !slices.Contains(gather(t, x.Lookup(Variables, named.Name)), named.Ref) {
			t.Errorf("Lookup misses %v", named)
		}
	}
	if count != 2*manyUnits+2 {
		t.Errorf("All gives %d entries", count)
	}
}

func TestDamagedIndexIsRebuilt(t *testing.T) {
	memory := many(t)
	want := gather(t, open(t, memory, memory.Stored).Lookup(Variables, "each"))
	for name, damage := range map[string]func([]byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)-recordSize] },
		"wrong refs": func(data []byte) []byte {
			for i := headerSize + 12; i < len(data); i += recordSize {
				data[i] += 6
			}
			return data
		},
	} {
		store := maps.Clone(memory.Stored)
		store["names-v2.variables"] = damage(slices.Clone(store["names-v2.variables"]))
		if got := gather(t, open(t, memory, store).Lookup(Variables, "each")); !slices.Equal(got, want) ||
			!slices.Equal(store["names-v2.variables"], memory.Stored["names-v2.variables"]) {
			t.Errorf("%s: got %v, or the index was not replaced", name, got)
		}
	}
}

// display cancels when told of progress, and keeps warnings.
type display struct {
	cancel   func()
	warnings []string
}

func (d *display) Progress(string, uint64, uint64) { d.cancel() }
func (d *display) EndProgress()                    {}
func (d *display) Warn(message string)             { d.warnings = append(d.warnings, message) }

func firstError(matches iter.Seq2[[]die.Ref, error]) error {
	for _, err := range matches {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestInterruptedScanResumes(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	mon := monitor.New(&display{cancel: cancel})
	x := New(open(t, many(t), nil).data, object.NoStore{}, mon)
	restore := mon.Watch(ctx)
	if err := firstError(x.Lookup(Variables, "absent")); fault.CodeOf(err) != fault.Interrupted {
		t.Errorf("got %v", err)
	}
	restore()
	if refs := gather(t, x.Lookup(Variables, "each")); len(refs) != manyUnits {
		t.Errorf("afterwards: %v", refs)
	}
}

func TestMissingAndStaleSplitFiles(t *testing.T) {
	program := dwarflab.Named("gcc-4-dwo").Build(t)
	path := program.Path
	for name, files := range map[string][]string{"missing": {path}, "stale": {path, program.File("shapes.dwo")}} {
		shown, store := &display{cancel: func() {}}, dwarflab.Store{}
		x := New(open(t, dwarflab.Load(t, files...), nil).data, store, monitor.New(shown))
		if err := firstError(x.Lookup(Variables, "other_point")); !errors.Is(err, fault.MissingFile) {
			t.Errorf("%s: got %v", name, err)
		}
		if name == "stale" && (len(gather(t, x.Lookup(Variables, "twin"))) != 1 || len(shown.warnings) != 1) {
			t.Errorf("half an answer comes with the warnings %q", shown.warnings)
		}
		x.Close()
		if refs := gather(t, open(t, dwarflab.Open(t, path), store).Lookup(Variables, "twin")); len(refs) != 2 {
			t.Errorf("%s: once the file is back, twin is at %v", name, refs)
		}
	}
}

func TestBothArchitecturesAndC(t *testing.T) {
	const source = `struct s { int m; }; static __thread struct s file_level;
		int *f(void) { static __thread int inner; static int plain; int *volatile local = &plain; return local ? &inner : &file_level.m; }
		int main(void) { return *f(); }`
	for _, arch := range []lab.Arch{lab.ARM64, lab.AMD64} {
		for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
			program := lab.Build(t, lab.Spec{Text: map[string]string{"c.c": source}, Arch: arch, Compiler: compiler})
			var names []string
			for named, err := range open(t, dwarflab.Open(t, program.Path), object.NoStore{}).All(Variables) {
				check(t, err)
				names = append(names, named.Name)
			}
			if slices.Sort(names); !slices.Equal(names, []string{"file_level", "inner", "plain"}) {
				t.Errorf("%s, %s: %q", arch, compiler, names)
			}
		}
	}
}

func TestBaseName(t *testing.T) {
	for name, want := range map[string]string{
		"v": "v", "map<int, set<int> >": "map", "<lambda()>": "<lambda()>", "&[Box<u8>]": "&[Box<u8>]",
		"operator<< <int>": "operator<<", "operator<<int>": "operator<", "operator<=>": "operator<=>",
		"operator->": "operator->", "operator>><a<b> >": "operator>>",
	} {
		if got := string(baseName([]byte(name))); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func FuzzDamagedInput(f *testing.F) {
	memory, good := dwarflab.Load(f, dwarflab.Named("gcc-5").Build(f).Path), dwarflab.Store{}
	gather(f, open(f, memory, good).Lookup(Types, "Point"))
	for i := range uint(60) {
		f.Add(i, i*i*7, []byte{byte(i * 37), 0xff}, i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, section, offset uint, patch []byte, inStore bool) {
		source, store := memory.Damaged(section, offset, patch), dwarflab.Store{}
		if inStore {
			index := slices.Clone(good["names-v2.types"])
			copy(index[offset%uint(len(index)):], patch)
			source, store["names-v2.types"] = memory, index
		}
		x := open(t, source, store)
		defer x.Close()
		for kind := range kindCount {
			for _, err := range x.All(kind) {
				if err != nil && (inStore || fault.CodeOf(err) == fault.Failed) {
					t.Error(err)
				}
			}
		}
	})
}

// BenchmarkScan compares each kind's scan with debug/dwarf's walk, on sections that are already
// inflated. TLV_BENCH_DWARF names a large file to use in place of the fixture.
func BenchmarkScan(b *testing.B) {
	path := os.Getenv("TLV_BENCH_DWARF")
	if path == "" {
		path = dwarflab.Named("gcc-5").Build(b).Path
	}
	memory := dwarflab.Load(b, path)
	source := inflated{dwarflab.Open(b, path), memory, dwarflab.Store{}}
	for kind := range kindCount {
		b.Run(kind.String(), func(b *testing.B) {
			b.SetBytes(int64(len(memory.Bytes(".debug_info"))))
			for b.Loop() {
				clear(source.store)
				gather(b, open(b, source, source.store).Lookup(kind, "absent"))
			}
			b.ReportMetric(float64(len(source.store["names-v2."+kind.String()])), "index-bytes")
		})
	}
	b.Run("warm", func(b *testing.B) {
		var last Named
		for named, err := range open(b, source, source.store).All(Variables) {
			if check(b, err); len(named.Name) > len(last.Name) {
				last = named
			}
		}
		for b.Loop() {
			for _, err := range open(b, source, source.store).Lookup(Variables, string(baseName([]byte(last.Name)))) {
				check(b, err)
				break
			}
		}
	})
	b.Run("debug-dwarf", func(b *testing.B) { benchmarkOracle(b, memory) })
}

// inflated takes the main file's sections from memory.
type inflated struct {
	object.DWARF
	memory dwarflab.Memory
	store  dwarflab.Store
}

func (i inflated) Section(name string) object.Section { return i.memory.Section(name) }
func (i inflated) Store() object.Store                { return i.store }

func benchmarkOracle(b *testing.B, m dwarflab.Memory) {
	for b.Loop() {
		data, err := dwarf.New(m.Bytes(".debug_abbrev"), nil, nil, m.Bytes(".debug_info"), nil, nil, nil, m.Bytes(".debug_str"))
		check(b, err)
		for name := range m.Sections {
			check(b, data.AddSection(name, m.Bytes(name)))
		}
		for r := data.Reader(); ; {
			entry, err := r.Next()
			if check(b, err); entry == nil {
				break
			}
		}
	}
}
