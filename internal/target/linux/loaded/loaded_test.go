package loaded

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/test/lab"
)

// flat is memory from address 0.
type flat []byte

func (f flat) ReadMemory(addr uint64, buf []byte) error {
	if addr > uint64(len(f)) || uint64(len(buf)) > uint64(len(f))-addr {
		return fault.Unreadable
	}
	copy(buf, f[addr:])
	return nil
}

// load lays a small library out at address 0, as a loader would.
func load(t testing.TB, hashStyle string) (flat, []elf.Symbol) {
	library := lab.Build(t, lab.Spec{
		Name: "libx.so", Kind: lab.Library,
		Text:      map[string]string{"x.c": "__thread int hits; int data; int other(void); int sum(void) { return hits + data + other(); }"},
		LinkFlags: []string{"-Wl,--hash-style=" + hashStyle + ",-z,max-page-size=4096"},
	})
	file, openErr := elf.Open(library.Path)
	data, readErr := os.ReadFile(library.Path)
	if err := errors.Join(openErr, readErr); err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var memory flat
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD {
			memory = append(append(memory, make(flat, int(p.Vaddr)-len(memory))...), data[p.Off:][:p.Filesz]...)
		}
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	return memory, symbols
}

func TestLookupAgreesWithTheFile(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		memory, symbols := load(t, style)
		image, err := At(memory, 0)
		if err != nil || image.BuildID == "" {
			t.Fatalf("got %+v, %v", image, err)
		}
		for _, want := range symbols {
			got, ok := image.Lookup(want.Name)
			if ok != (want.Section != elf.SHN_UNDEF && want.Name != "") || ok && got.Value != want.Value {
				t.Errorf("%s: %s is %+v, %v; want %+v", style, want.Name, got, ok, want)
			}
		}
		for name, want := range map[string]bool{"hits": true, "data": true, "other": true, "sum": false, "absent": false} {
			if got, err := image.References(name); err != nil || len(got) > 0 != want {
				t.Errorf("%s: the references to %s are %v, %v", style, name, got, err)
			}
		}
	}
}

func TestWalkRefusesAnEndlessList(t *testing.T) {
	const debug, first = 8, 64
	memory := make(flat, first+8*(maxModules+10))
	binary.LittleEndian.PutUint64(memory[debug+8:], first)
	for addr := first; addr+32 <= len(memory); addr += 8 {
		binary.LittleEndian.PutUint64(memory[addr+24:], uint64(addr+8))
	}
	if entries, err := Walk(memory, debug, 0); !errors.Is(err, fault.Unreadable) || len(entries) != maxModules {
		t.Errorf("got %d entries, %v", len(entries), err)
	}
}

func FuzzImage(f *testing.F) {
	for _, style := range []string{"gnu", "sysv"} {
		memory, _ := load(f, style)
		f.Add([]byte(memory))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Walk(flat(data), 8, 64)
		_, _ = ReadHeader(flat(append(data, make([]byte, PageSize)...)), 0)
		image, err := At(flat(data), 0)
		if err != nil {
			return
		}
		if start, end := image.Extent(); start > end || !image.IsStillMapped(flat(data)) {
			t.Errorf("%+v is inconsistent", image)
		}
		image.Lookup("hits")
		_, _ = image.References("other")
	})
}
