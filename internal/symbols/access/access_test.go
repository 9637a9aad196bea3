package access

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
)

var functions = strings.Fields(`read_exported read_imported bump_first bump_second bump_beyond bump_first_third scale_real
	flip_small bump_record bump_table address_third pass_second nothing loop_second_third`)

// A build has the models that it should use for static, exported and imported variables.
type build struct {
	kind                       lab.Kind
	flags                      string
	static, exported, imported machine.Model
}

func builds(a lab.Arch, compiler lab.Compiler) []build {
	traditional, descriptors, static := "-fPIC -mtls-dialect=gnu", "-fPIC -mtls-dialect=gnu2", machine.LocalDynamic
	if a == lab.ARM64 {
		traditional, descriptors, static = "-fPIC -mtls-dialect=trad", "-fPIC", machine.GeneralDynamic
	}
	all := []build{
		{lab.Executable, "-fPIE", machine.LocalExec, machine.LocalExec, machine.InitialExec},
		{lab.Executable, descriptors, machine.LocalExec, machine.LocalExec, machine.InitialExec},
		{lab.Executable, "-fPIC -ftls-model=initial-exec", machine.LocalExec, machine.LocalExec, machine.InitialExec},
		{lab.Library, "-fPIC -ftls-model=initial-exec", machine.InitialExec, machine.InitialExec, machine.InitialExec},
		{lab.Library, descriptors, machine.Descriptor, machine.Descriptor, machine.Descriptor},
		{lab.Object, "-fPIE", machine.LocalExec, machine.LocalExec, machine.InitialExec},
		{lab.Object, descriptors, machine.Descriptor, machine.Descriptor, machine.Descriptor},
	}
	if a == lab.AMD64 || compiler == lab.GCC {
		all = append(all,
			build{lab.Executable, traditional, machine.LocalExec, machine.LocalExec, machine.InitialExec},
			build{lab.Library, traditional + " -fno-plt", static, machine.GeneralDynamic, machine.GeneralDynamic},
			build{lab.Object, traditional, static, machine.GeneralDynamic, machine.GeneralDynamic})
	}
	if compiler == lab.Clang {
		all = append(all,
			build{lab.Executable, "-femulated-tls -fno-pic -no-pie -Wl,--unresolved-symbols=ignore-all", Emulated, Emulated, Emulated},
			build{lab.Library, "-femulated-tls -fPIC", Emulated, Emulated, Emulated},
			build{lab.Object, "-femulated-tls -fPIC", Emulated, Emulated, Emulated})
	}
	return all
}

func TestRealBuilds(t *testing.T) {
	// Scanning does not depend on the machine that it runs on, so the host's targets will do.
	for _, a := range slices.Compact([]lab.Arch{lab.HostArch(), lab.ARM64}) {
		other := lab.Build(t, lab.Spec{Sources: []string{"other.c"}, Kind: lab.Library, Arch: a})
		for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
			for _, b := range builds(a, compiler) {
				for _, level := range []string{"-O0", "-O2"} {
					spec := lab.Spec{Sources: []string{"uses.c"}, Kind: b.kind, Arch: a, Compiler: compiler, Flags: strings.Fields(b.flags + " -g0 " + level)}
					if b.kind == lab.Executable {
						spec.Libraries = []*lab.Program{other}
					}
					t.Run(fmt.Sprint(a, " ", compiler, " ", b.kind, " ", b.flags, " ", level), func(t *testing.T) {
						checkBuild(t, lab.Build(t, spec).Path, level, b)
					})
				}
			}
		}
	}
}

func open(t testing.TB, path string) *elffile.File {
	file, err := elffile.Open(path, elffile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func checkBuild(t *testing.T, path, level string, b build) {
	file := open(t, path)
	scanner, variables := OfFile(file), file.Symbols().ThreadLocals()
	whole := scanner.Scan()
	for _, name := range functions {
		function, _ := file.Lookup(name)
		got := map[string]machine.Model{}
		for _, a := range scanner.ScanRange(function.Value, function.Value+function.Size) {
			reached := a.Import
			if i := slices.IndexFunc(variables, a.Reaches); i >= 0 {
				reached = variables[i].Name
				if reached == "record" && a.Exact && b.kind != lab.Object && a.Model != Emulated && a.Offset != variables[i].Value+8 {
					t.Errorf("%s: %+v misses the field at %d", name, a, variables[i].Value+8)
				}
			}
			got[reached] = a.Model
			if !slices.Contains(whole, a) {
				t.Errorf("%s: the whole scan lacks %+v", name, a)
			}
		}
		if want := expected(name, level, b, got); !maps.Equal(got, want) {
			t.Errorf("%s in %s: got %v, want %v", name, path, got, want)
		}
	}
}

func expected(function, level string, b build, got map[string]machine.Model) map[string]machine.Model {
	want := map[string]machine.Model{}
	for _, variable := range strings.Split(function, "_")[1:] {
		switch {
		case variable == "exported":
			want[variable] = b.exported
		case variable == "imported":
			want[variable] = b.imported
		case b.static == machine.LocalDynamic && got[variable] == machine.GeneralDynamic && (function != "bump_first_third" || level == "-O0"):
			want[variable] = machine.GeneralDynamic // compilers agree only where sharing the base pays
		default:
			want[variable] = b.static
		}
	}
	return want
}

func executable(a *machine.Arch, code []byte) *Scanner {
	return NewScanner(Module{Arch: a, Kind: FixedExecutable, TLS: &object.TLS{Size: 64, Align: 8}, Code: []disasm.Code{{Addr: 0x1000, Bytes: code}}})
}

func TestOnlyWhatIsCertain(t *testing.T) {
	const pointerInRBX, loadFromRBX = "\x64\x48\x8b\x1c\x25\x00\x00\x00\x00", "\x8b\x43\xf8\xc3"
	const call = "\xe8\x00\x10\x00\x00"
	for name, c := range map[string]struct {
		code string
		want int
	}{
		"plain":                       {pointerInRBX + loadFromRBX, 1},
		"across a call":               {pointerInRBX + call + loadFromRBX, 1},
		"overwritten in part":         {pointerInRBX + "\xb7\x01" + loadFromRBX, 0},
		"overwritten by cpuid":        {pointerInRBX + "\x0f\xa2" + loadFromRBX, 0},
		"after a call with no return": {"\x74\x0e" + pointerInRBX + call + loadFromRBX, 0},
		"stack protector":             {"\x64\x48\x8b\x04\x25\x28\x00\x00\x00\xc3", 0},
		"a constant 100, then a load": {"\x83\xf8\x64" + loadFromRBX + "\xff\xff\xff", 0},
	} {
		if got := executable(machine.AMD64, []byte(c.code)).Scan(); len(got) != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestUses(t *testing.T) {
	const (
		pointerInRAX, lastWordInRAX = "\x64\x48\x8b\x04\x25\x00\x00\x00\x00", "\x48\x8d\x40\xf8"
		call                        = "\xe8\x00\x10\x00\x00"
		spill, reloadRDI            = "\x48\x89\x45\xf0", "\x48\x8b\x7d\xf0"
		addressInX0, callX          = "\x40\xd0\x3b\xd5\x00\x20\x01\x91", "\x00\x04\x00\x94"
	)
	for name, c := range map[string]struct {
		arch *machine.Arch
		code string
		want []Effect
	}{
		"load":              {machine.AMD64, pointerInRAX + "\x8b\x48\xf8", []Effect{Reads}},
		"store":             {machine.AMD64, pointerInRAX + "\x89\x48\xf8", []Effect{Writes}},
		"increment":         {machine.AMD64, pointerInRAX + "\xff\x40\xf8", []Effect{Reads, Writes}},
		"second argument":   {machine.AMD64, pointerInRAX + "\x48\x8d\x70\xf8" + call, []Effect{PassesSecond}},
		"through the frame": {machine.AMD64, pointerInRAX + lastWordInRAX + spill + "\x31\xc0" + reloadRDI + call, []Effect{PassesFirst}},
		"arm64 store":       {machine.ARM64, addressInX0 + "\x1f\x00\x00\xf9", []Effect{Writes}},
		"arm64 argument":    {machine.ARM64, addressInX0 + callX, []Effect{PassesFirst}},
	} {
		var got []Effect
		for _, use := range executable(c.arch, []byte(c.code)).Uses(0, 0x2000) {
			if got = append(got, use.Effect); use.Offset != 56 {
				t.Errorf("%s: %+v is not at the last word", name, use)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add([]byte("\x64\x48\x8b\x1c\x25\x00\x00\x00\x00\xe8\x00\x00\x00\x00\x8b\x43\xf8\xc3"))
	f.Add([]byte("\x53\xd0\x3b\xd5\x00\x00\x00\x94\x60\x12\x40\xb9\xc0\x03\x5f\xd6"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, a := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			end := 0x1000 + uint64(len(code))
			for _, use := range executable(a, code).Uses(0x1000, end) {
				if use.Offset >= 64 || !executable(a, code).Graph(0x1000, end).LeadUp(nil, use.PC)[use.PC] {
					t.Errorf("%+v lies outside the block or its own lead-up", use)
				}
			}
			for _, found := range executable(a, code).Scan() {
				if found.Offset >= 64 || found.PC-0x1000 >= uint64(len(code)) {
					t.Errorf("%+v lies outside the block or the code", found)
				}
			}
		}
	})
}

// TestRandomInstructions feeds the interpreters every kind of instruction while they hold the thread pointer.
func TestRandomInstructions(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for a, seed := range map[*machine.Arch]string{machine.AMD64: "\x64\x48\x8b\x1c\x25\x00\x00\x00\x00", machine.ARM64: "\x53\xd0\x3b\xd5"} {
		for n := range 10000 {
			tail := make([]byte, n%24)
			_, _ = random.Read(tail)
			for _, found := range executable(a, append([]byte(seed), tail...)).Scan() {
				if found.Offset >= 64 || found.Model != machine.LocalExec {
					t.Errorf("% x gave %+v", tail, found)
				}
			}
		}
	}
}

// BenchmarkScan scans 30 MB of the C library's code, which uses errno all over.
func BenchmarkScan(b *testing.B) {
	for _, a := range slices.Compact([]lab.Arch{lab.HostArch(), lab.ARM64}) {
		program := lab.Build(b, lab.Spec{Sources: []string{"uses.c", "other.c"}, Arch: a, Flags: []string{"-O2", "-static"}})
		module := OfFile(open(b, program.Path)).module
		text := slices.MaxFunc(module.Code, func(x, y disasm.Code) int { return len(x.Bytes) - len(y.Bytes) })
		module.Code = []disasm.Code{{Addr: text.Addr, Bytes: bytes.Repeat(text.Bytes, 30<<20/len(text.Bytes))}}
		b.Run(string(a), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(NewScanner(module).Scan())), "accesses")
			}
		})
	}
}
