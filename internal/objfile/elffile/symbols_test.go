package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
)

func only(t testing.TB, symbols object.Symbols, name string) object.Symbol {
	t.Helper()
	found := symbols.Named(name)
	if len(found) != 1 {
		t.Fatalf("Named(%q) = %+v, want one symbol", name, found)
	}
	return found[0]
}

func names(symbols []object.Symbol) string {
	var all []string
	for _, s := range symbols {
		all = append(all, s.Name)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

const allThreadLocals = "counter pinned shared_counter twin twin zeroed"

func TestSymbolsAgreeWithDebugELF(t *testing.T) {
	eachLinked(t, func(t *testing.T, f *File, want *elf.File) {
		symbols := f.Symbols()
		// Two rounds, as names are first scanned for and later indexed.
		for _, s := range slices.Repeat(must(want.Symbols()), 2) {
			kind := elf.ST_TYPE(s.Info)
			if s.Section == elf.SHN_UNDEF || s.Section == elf.SHN_ABS || s.Size == 0 {
				continue
			}
			same := func(got object.Symbol) bool {
				return got.Name == s.Name && got.Value == s.Value && got.Size == s.Size &&
					got.Local == (elf.ST_BIND(s.Info) == elf.STB_LOCAL) && (got.Kind == object.ThreadLocal) == (kind == elf.STT_TLS)
			}
			if !slices.ContainsFunc(symbols.Named(s.Name), same) || !slices.ContainsFunc(symbols.Mentioning(s.Name[1:]), same) {
				t.Errorf("%+v is not found: %+v", s, symbols.Named(s.Name))
			}
			variables := slices.DeleteFunc(symbols.Mentioning(s.Name[1:]), func(got object.Symbol) bool {
				return got.Kind == object.Function || strings.HasPrefix(got.Name, "_ZT")
			})
			if got := symbols.(object.VariableSymbols).VariablesMentioning(s.Name[1:]); !slices.Equal(got, variables) {
				t.Errorf("VariablesMentioning(%q) = %+v, want %+v", s.Name[1:], got, variables)
			}
			if got, _ := symbols.At(s.Value + s.Size - 1); same(got) == (kind == elf.STT_TLS) {
				t.Errorf("At the end of %s: %+v", s.Name, got)
			}
		}
		if got := names(symbols.ThreadLocals()); got != allThreadLocals {
			t.Errorf("ThreadLocals = %s", got)
		}
		for text, want := range map[string]string{"count": "counter shared_counter", "d_count": "shared_counter", "$x": "", "GLIBC": ""} {
			if got := names(symbols.Mentioning(text)); got != want {
				t.Errorf("Mentioning(%q) = %s", text, got)
			}
		}
		if only(t, symbols, "counter").Preemptible != f.IsLibrary() || only(t, symbols, "pinned").Preemptible {
			t.Error("only a library's symbols of default visibility are preemptible")
		}
	})
}

func TestGroupsTellTwinsApart(t *testing.T) {
	eachLinked(t, func(t *testing.T, f *File, _ *elf.File) {
		symbols, got := f.Symbols(), map[string]uint16{}
		for _, twin := range symbols.Named("twin") {
			got[twin.File] = binary.LittleEndian.Uint16(f.TLS().Image[twin.Value:])
			for _, bump := range symbols.Named("bump") {
				if slices.Contains(symbols.CodeOfGroup(twin.Group), bump.Value) != (bump.File == twin.File) {
					t.Errorf("the code of %s is %#x, and %+v", twin.File, symbols.CodeOfGroup(twin.Group), bump)
				}
			}
		}
		if len(got) != 2 || got["one.c"] != 0x5566 || got["two.c"] != 0x7788 {
			t.Errorf("twins: %#x", got)
		}
	})
}

func TestStrippedTables(t *testing.T) {
	const exported = "counter pinned shared_counter zeroed"
	for name, c := range map[string]struct {
		spec         lab.Spec
		threadLocals string
	}{
		"whole":    {lab.Spec{}, allThreadLocals},
		"strip -g": {lab.Spec{After: [][]string{{"strip", "-g", "$OUT"}}}, allThreadLocals},
		"strip":    {lab.Spec{After: [][]string{{"strip", "$OUT"}}}, exported},
		"ld -x":    {lab.Spec{LinkFlags: []string{"-Wl,-x"}}, exported},
	} {
		c.spec.Kind = lab.Library
		f := open(t, build(t, c.spec).Path, Options{})
		symbols := f.Symbols()
		if got := names(symbols.ThreadLocals()); got != c.threadLocals || symbols.HasLocals() != (got == allThreadLocals) {
			t.Errorf("%s: thread-locals %s, HasLocals %v", name, got, symbols.HasLocals())
		}
		if got, _ := f.Lookup("counter"); got != only(t, symbols, "counter") || !got.Preemptible {
			t.Errorf("%s: Lookup = %+v", name, got)
		}
	}
}

func TestMiniDebugInfoAddsToExports(t *testing.T) {
	f := open(t, build(t, lab.Spec{Kind: lab.Library, After: [][]string{
		{"objcopy", "--only-keep-debug", "$OUT", "mini"},
		{"objcopy", "--strip-all", "--keep-symbol=bump", "mini"},
		{"xz", "-0", "mini"},
		{"objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "$OUT"},
	}}).Path, Options{})
	bumps := f.Symbols().Named("bump")
	if len(bumps) != 2 || f.Symbols().HasLocals() {
		t.Fatalf("bump = %+v, HasLocals = %v", bumps, f.Symbols().HasLocals())
	}
	for _, want := range append(bumps, only(t, f.Symbols(), "one")) {
		if got, _ := f.Symbols().At(want.Value + 1); got != want {
			t.Errorf("At = %+v, want %+v", got, want)
		}
	}
}

func TestEmulatedSymbols(t *testing.T) {
	flags := []string{"-femulated-tls"}
	for _, program := range []*lab.Program{
		build(t, lab.Spec{Compiler: lab.Clang, Kind: lab.Library, Flags: flags}),
		lab.Build(t, lab.Spec{Sources: []string{"one.c"}, Compiler: lab.Clang, Kind: lab.Object, Flags: flags}),
	} {
		f := open(t, program.Path, Options{})
		got := only(t, f.Symbols(), "zeroed")
		if got.Kind != object.Emulated || got.Size != 24 || got.Preemptible != f.IsLibrary() || !slices.Contains(f.Symbols().ThreadLocals(), got) {
			t.Errorf("%s: %+v", program.Path, got)
		}
		if got := f.Symbols().Mentioning(emulatedPrefix); len(got) > 0 {
			t.Errorf("the prefix shows: %+v", got)
		}
	}
}

func TestVersionsAreListedOnce(t *testing.T) {
	f := open(t, lab.Build(t, lab.Spec{Kind: lab.Library, LinkFlags: []string{"-Wl,--version-script=versions"}, Text: map[string]string{
		"versions": "V1 {}; V2 {} V1;",
		"v.c":      `__thread int impl; __asm__(".symver impl, hits@V1\n.symver impl, hits@@V2");`,
	}}).Path, Options{})
	if got := only(t, f.Symbols(), "hits"); got != only(t, f.Exports(), "hits") {
		t.Errorf("the two tables disagree on %+v", got)
	}
}

func TestOverlappingNamesAreRefused(t *testing.T) {
	f := open(t, build(t, lab.Spec{}).Path, Options{})
	entries := make([]elf.Sym64, 10_000)
	for i := range entries {
		entries[i] = elf.Sym64{Name: uint32(i + 1), Info: byte(elf.STT_TLS), Shndx: 1, Size: 1}
	}
	name := bytes.Repeat([]byte("x"), 20_000)
	for count, want := range map[int]int{10: 10, len(entries): 0} {
		if got := (symbols{f, []*table{f.newTable(entries[:count], name)}}).ThreadLocals(); len(got) != want {
			t.Errorf("%d symbols give %d, want %d", count, len(got), want)
		}
	}
}
