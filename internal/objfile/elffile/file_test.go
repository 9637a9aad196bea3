package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/test/lab"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, path string, options Options) *File {
	t.Helper()
	f, err := Open(path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func oracle(t testing.TB, path string) *elf.File {
	f := must(elf.Open(path))
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func write(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// build makes the two-file fixture, with whatever else spec asks for.
func build(t testing.TB, spec lab.Spec) *lab.Program {
	spec.Sources = []string{"one.c", "two.c"}
	spec.LinkFlags = append(spec.LinkFlags, "-Wl,--build-id=sha1")
	return lab.Build(t, spec)
}

func eachLinked(t *testing.T, test func(t *testing.T, f *File, want *elf.File)) {
	for name, spec := range map[string]lab.Spec{
		"gcc x86-64":            {Arch: lab.AMD64},
		"gcc aarch64":           {Arch: lab.ARM64},
		"gcc library":           {Kind: lab.Library, LinkFlags: []string{"-Wl,-soname,libone.so.1"}},
		"clang aarch64 library": {Kind: lab.Library, Compiler: lab.Clang, Arch: lab.ARM64, LinkFlags: []string{"-Wl,-O2,--hash-style=sysv"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := build(t, spec).Path
			f := open(t, path, Options{})
			if f.IsLibrary() != (spec.Kind == lab.Library) {
				t.Errorf("IsLibrary = %v", f.IsLibrary())
			}
			test(t, f, oracle(t, path))
		})
	}
}

func TestHeadersAgreeWithDebugELF(t *testing.T) {
	eachLinked(t, func(t *testing.T, f *File, want *elf.File) {
		if f.Type() != want.Type || f.Entry() != want.Entry || f.Arch().Machine != want.Machine || f.DebugOnly() {
			t.Errorf("type %v, entry %#x, %s; want %+v", f.Type(), f.Entry(), f.Arch().Name, want.FileHeader)
		}
		if !slices.EqualFunc(f.Segments(), want.Progs, func(a elf.ProgHeader, b *elf.Prog) bool { return a == b.ProgHeader }) {
			t.Errorf("segments differ: %+v", f.Segments())
		}
		for _, s := range want.Sections[1:] {
			got, ok := f.Section(s.Name)
			if ok != (s.Type != elf.SHT_NOBITS) || ok && (got.Addr != s.Addr || !bytes.Equal(got.Data, must(s.Data()))) {
				t.Errorf("section %s differs", s.Name)
			}
		}
		if text := want.Section(".text"); !slices.Contains(f.ExecutableRanges(), Range{text.Addr, text.Addr + text.Size}) {
			t.Errorf("executable ranges %x lack .text", f.ExecutableRanges())
		}
		if id := f.BuildID(); len(id) != 40 || !strings.Contains(lab.Tool(t, "readelf", "-n", f.Path()), "Build ID: "+id) {
			t.Errorf("build ID %q is not the one that readelf shows", id)
		}
	})
}

func TestImageHoldsInitialValues(t *testing.T) {
	eachLinked(t, func(t *testing.T, f *File, _ *elf.File) {
		if got := binary.LittleEndian.Uint32(f.TLS().Image[only(t, f.Symbols(), "counter").Value:]); got != 0x11223344 {
			t.Errorf("counter starts as %#x", got)
		}
		for name, want := range map[string]string{"greeting": "hello\x00", "blank": string(make([]byte, 256))} {
			got := bytes.Repeat([]byte{0xff}, len(want))
			if err := f.ReadImage(only(t, f.Symbols(), name).Value, got); err != nil || string(got) != want {
				t.Errorf("%s = %q, %v", name, got, err)
			}
		}
		if err := f.ReadImage(1<<40, make([]byte, 1)); !errors.Is(err, fault.Unreadable) {
			t.Errorf("reading outside the image: %v", err)
		}
	})
}

func TestDynamicRelocationsAgreeWithDebugELF(t *testing.T) {
	eachLinked(t, func(t *testing.T, f *File, want *elf.File) {
		symbols := append([]elf.Symbol{{}}, must(want.DynamicSymbols())...)
		var all []Relocation
		for _, s := range want.Sections {
			if s.Type != elf.SHT_RELA {
				continue
			}
			entries := make([]elf.Rela64, s.Size/s.Entsize)
			must(binary.Decode(must(s.Data()), binary.LittleEndian, entries))
			for _, e := range entries {
				symbol := symbols[elf.R_SYM64(e.Info)]
				all = append(all, Relocation{e.Off, elf.R_TYPE64(e.Info), e.Addend, symbol.Name, symbol.Section != elf.SHN_UNDEF, symbol.Value})
			}
		}
		if got := slices.Collect(f.DynamicRelocations()); len(got) == 0 || !slices.Equal(got, all) {
			t.Errorf("got %+v\nwant %+v", got, all)
		}
		for _, r := range all {
			alike := slices.DeleteFunc(slices.Clone(all), func(other Relocation) bool { return other.Type != r.Type })
			if got := slices.Collect(f.DynamicRelocations(r.Type)); !slices.Equal(got, alike) {
				t.Errorf("type %d: got %+v\nwant %+v", r.Type, got, alike)
			}
		}
	})
}

func TestFileWithoutSectionHeaders(t *testing.T) {
	eachLinked(t, func(t *testing.T, whole *File, _ *elf.File) {
		data := slices.Clone(whole.data)
		clear(data[40:48]) // e_shoff
		f := open(t, write(t, data), Options{})
		got, _ := f.Section(".eh_frame")
		want, _ := whole.Section(".eh_frame")
		if got.Addr != want.Addr || !bytes.HasPrefix(got.Data, want.Data) || f.BuildID() != whole.BuildID() {
			t.Errorf(".eh_frame at %#x, want %#x; build ID %q", got.Addr, want.Addr, f.BuildID())
		}
		if got, want := f.Symbols().ThreadLocals(), whole.Exports().ThreadLocals(); !slices.Equal(got, want) {
			t.Errorf("thread-locals %+v, want %+v", got, want)
		}
	})
}

func TestOpenExplainsBadInput(t *testing.T) {
	good := must(os.ReadFile(build(t, lab.Spec{}).Path))
	patched := func(offset int, value byte) string {
		data := slices.Clone(good)
		data[offset] = value
		return write(t, data)
	}
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path, want string
		code       fault.Code
	}{
		{fifo + "-absent", "no such file", fault.MissingFile},
		{t.TempDir(), "is a directory", fault.Unsupported},
		{fifo, "is a FIFO", fault.Unsupported},
		{write(t, nil), "is empty", fault.Unsupported},
		{write(t, []byte("words")), "not an ELF file", fault.Unsupported},
		{write(t, []byte("#!/bin/sh\n")), "a script", fault.Unsupported},
		{patched(16, byte(elf.ET_CORE)), "is a core file", fault.Unsupported},
		{patched(18, byte(elf.EM_RISCV)), "EM_RISCV", fault.Unsupported},
		{patched(elf.EI_CLASS, byte(elf.ELFCLASS32)), "ELFCLASS32", fault.Unsupported},
		{write(t, good[:30]), "truncated", fault.Unreadable},
		{write(t, good[:100]), "truncated", fault.Unreadable},
		{write(t, good[:len(good)-1]), "truncated", fault.Unreadable},
	} {
		_, err := Open(c.path, Options{})
		if !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.path) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with code %s and %q", err, c.code, c.want)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(must(os.ReadFile(build(f, lab.Spec{Kind: lab.Library, Compiler: lab.Clang, Flags: []string{"-gz=zstd"}}).Path)))
	f.Add(must(os.ReadFile(lab.Build(f, lab.Spec{Sources: []string{"one.c"}, Kind: lab.Object, Flags: []string{"-gz"}}).Path)))
	f.Fuzz(func(t *testing.T, data []byte) { readEverything(t, data) })
}

// readEverything calls all that parses, and checks what must hold for any input.
func readEverything(t *testing.T, data []byte) {
	f, err := FromBytes("fuzz", data, Options{})
	if err != nil {
		if fault.CodeOf(err) == fault.Failed {
			t.Errorf("error without a code: %v", err)
		}
		return
	}
	defer f.Close()
	if block := f.TLS(); block != nil && uint64(len(block.Image)) > block.Size {
		t.Errorf("a TLS image of %d bytes in a block of %d", len(block.Image), block.Size)
	}
	_ = f.ExecutableRanges()
	_, _ = slices.Collect(f.DynamicRelocations()), slices.Collect(f.StaticRelocations())
	f.frameSection(".eh_frame")
	f.DebugLink()
	f.supplementLink()
	f.Lookup("counter")
	symbols := f.Symbols()
	symbols.HasLocals()
	for _, s := range append(symbols.Mentioning("n"), symbols.ThreadLocals()...) {
		symbols.Named(s.Name)
		symbols.CodeOfGroup(s.Group)
		_ = f.ReadImage(s.Value, make([]byte, 64))
		if found, ok := symbols.At(s.Value); ok && found.Value > s.Value {
			t.Errorf("At(%#x) = %+v", s.Value, found)
		}
	}
	for _, s := range f.Sections() {
		if section := f.debugSection(s.Name); section != nil {
			_, _ = section.CString(0)
			if got, err := section.Slice(0, section.Size()); err == nil && uint64(len(got)) != section.Size() {
				t.Errorf("%s gave %d of %d bytes", s.Name, len(got), section.Size())
			}
		}
	}
}

// TestExtremeFields aims at what blind fuzzing seldom hits: each word of the headers and tables.
func TestExtremeFields(t *testing.T) {
	for _, program := range []*lab.Program{
		build(t, lab.Spec{Kind: lab.Library, Compiler: lab.Clang, Flags: []string{"-g0"}}),
		lab.Build(t, lab.Spec{Sources: []string{"one.c"}, Kind: lab.Object}),
	} {
		good := must(os.ReadFile(program.Path))
		for at := 0; at+8 <= len(good); at += 8 {
			for _, value := range []uint64{0, 1 << 63, 1<<64 - 1} {
				data := slices.Clone(good)
				binary.LittleEndian.PutUint64(data[at:], value)
				readEverything(t, data)
			}
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	path := build(b, lab.Spec{}).Path
	for b.Loop() {
		_ = must(Open(path, Options{})).Close()
	}
}
