package usage

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

type inspected struct {
	Name, Import, Type string
	Offset, Size       uint64
	Initial            json.RawMessage
	Access             []string
	Located            bool   `json:"dwarf_location"`
	LocationAdvice     string `json:"location_advice"`
	AccessAdvice       string `json:"access_advice"`
	TLSSize            uint64 `json:"tls_size"`
}

func inspect(t *testing.T, path string) map[string]inspected {
	t.Helper()
	byName := map[string]inspected{}
	for _, record := range tlvtest.JSON(t, []string{"inspect", path}) {
		v := tlvtest.Decode[inspected](t, record)
		byName[v.Name+v.Import] = v
	}
	return byName
}

func TestInspect(t *testing.T) {
	t.Parallel()
	dynamic := map[lab.Arch]string{lab.AMD64: "general-dynamic", lab.ARM64: "TLSDESC"}
	for _, spec := range []lab.Spec{
		{Kind: lab.Library, Arch: lab.ARM64},
		{Kind: lab.Object, Compiler: lab.Clang},
		{Kind: lab.Library, Arch: lab.HostArch(), Compiler: lab.Clang},
	} {
		spec.Sources, spec.Flags = []string{"models.c"}, []string{"-O1", "-fPIC"}
		built := lab.Build(t, spec)
		found := inspect(t, built.Path)
		for name, want := range map[string]string{
			"by_default":      "int 4 7 [" + dynamic[built.Arch] + "]",
			"by_initial_exec": "long 8 -2 [initial-exec]",
			"untouched":       `char[100] 100 "" [unknown]`,
			"foreign":         " 0  [" + dynamic[built.Arch] + "]",
		} {
			v := found[name]
			if got := fmt.Sprintf("%s %d %s %v", strings.TrimSuffix(v.Type, " int"), v.Size, v.Initial, v.Access); got != want {
				t.Errorf("%s in %s: got %s, want %s", name, built.Path, got, want)
			}
		}
		v := found["by_default"]
		if v.Located != (built.Arch == lab.AMD64) || v.Located == strings.Contains(v.LocationAdvice, "clang 23") ||
			!strings.Contains(v.AccessAdvice, "initial-exec") || found["by_initial_exec"].AccessAdvice != "" {
			t.Errorf("advice for %s: %+v", built.Path, found)
		}
		if spec.Kind == lab.Library {
			compareWithSymbols(t, built.Path, found)
		}
	}
}

func compareWithSymbols(t *testing.T, path string, found map[string]inspected) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	valueOf := func(name string) uint64 {
		return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
	}
	block := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_TLS })]
	if found[""].TLSSize != block.Memsz || found["untouched"].Offset != valueOf("untouched") ||
		string(found["pointing"].Initial) != fmt.Sprintf(`"%#x"`, valueOf("target")) {
		t.Errorf("%s: got %+v", path, found)
	}
}

func TestInspectAsText(t *testing.T) {
	t.Parallel()
	emulated := lab.Build(t, lab.Spec{Sources: []string{"models.c"}, Kind: lab.Library, Compiler: lab.Clang, Flags: []string{"-femulated-tls"}})
	requireAll(t, strings.Join(strings.Fields(tlvtest.Text(t, []string{"inspect", emulated.Path})), " "),
		"- 4 by_default int none emulated 7", "-fno-emulated-tls")
	requireAll(t, strings.Join(strings.Fields(tlvtest.Text(t, []string{"inspect", shards(t).Path})), " "),
		"12 a::v1 kk", "local-exec {x: 1, y: 2, z: 3}")
}
