package dwarfeval

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/tlv/tlv/internal/test/lab"
)

// randomExpression returns operations that leave one more entry on the stack.
func randomExpression(r *rand.Rand, depth int) []byte {
	pick := func(from ...Opcode) []byte { return []byte{byte(from[r.IntN(len(from))])} }
	if depth == 0 {
		if r.IntN(2) == 0 {
			return []byte{byte(OpLit0) + byte(r.IntN(32))}
		}
		return binary.LittleEndian.AppendUint64(pick(OpConst8u, OpConst8s), r.Uint64()>>r.IntN(64))
	}
	a, b := randomExpression(r, depth-1), randomExpression(r, r.IntN(depth))
	switch r.IntN(6) {
	case 0:
		return slices.Concat(a, pick(OpAbs, OpNeg, OpNot))
	case 1:
		return slices.Concat(a, pick(OpConst1u), []byte{byte(1 + r.IntN(63))}, pick(OpShl, OpDiv))
	case 2:
		return slices.Concat(a, b, pick(OpOver, OpDup), pick(OpRot, OpSwap), pick(OpMinus), pick(OpXor, OpDrop))
	case 3:
		return slices.Concat(a, b, pick(OpBra), []byte{2, 0}, pick(OpPlusUconst), []byte{9})
	}
	return slices.Concat(a, b, pick(OpPlus, OpMinus, OpMul, OpAnd, OpOr, OpXor, OpEq, OpNe, OpLt, OpLe, OpGt, OpGe))
}

func TestAgreesWithDelve(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		expression := randomExpression(r, 4)
		want, _, err := op.ExecuteStackProgram(op.DwarfRegisters{ByteOrder: binary.LittleEndian}, expression, 8, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := new(Context).Value(expression); err != nil || int64(got) != want {
			t.Fatalf("%s = %#x, %v; Delve says %#x", Sprint(expression, Format{}), got, err, want)
		}
	}
}

// TestCompilerOutput checks every single-location attribute against readelf's reading of it, and
// the addresses of static variables against the symbol table.
func TestCompilerOutput(t *testing.T) {
	opcodeName := regexp.MustCompile(`DW_OP_\w+`)
	for _, spec := range []lab.Spec{
		{Flags: []string{"-O2"}}, {Flags: []string{"-O2", "-gdwarf-4"}}, {Compiler: lab.Clang, Flags: []string{"-O2", "-gdwarf-4"}},
	} {
		spec.Sources, spec.Kind = []string{"locations.c"}, lab.Library
		path := lab.Build(t, spec).Path
		file := must(elf.Open(path))
		defer file.Close()
		symbols := must(file.Symbols())
		listed := map[string]bool{}
		for line := range strings.Lines(lab.Tool(t, "readelf", "--debug-dump=info", path)) {
			line = strings.ReplaceAll(line, " or DW_OP_HP_unknown", "")
			listed[strings.Join(opcodeName.FindAllString(line, -1), " ")] = true
		}
		located := 0
		reader := must(file.DWARF()).Reader()
		for entry := must(reader.Next()); entry != nil; entry = must(reader.Next()) {
			for _, field := range entry.Field {
				if field.Class != dwarf.ClassExprLoc {
					continue
				}
				if text := Sprint(field.Val.([]byte), Format{}); !listed[strings.Join(opcodeName.FindAllString(text, -1), " ")] {
					t.Errorf("%v: readelf lists nothing like %s", spec.Flags, text)
				}
			}
			location, ok := entry.Val(dwarf.AttrLocation).([]byte)
			if i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == entry.Val(dwarf.AttrName) }); ok && i >= 0 {
				checkAddress(t, location, symbols[i])
				located++
			}
		}
		// On arm64 the compilers give the two thread-locals no location.
		if want := map[elf.Machine]int{elf.EM_X86_64: 3, elf.EM_AARCH64: 1}[file.Machine]; located < want {
			t.Errorf("%v: %d variables have locations, want %d", spec.Flags, located, want)
		}
	}
}

func checkAddress(t *testing.T, location []byte, symbol elf.Symbol) {
	want := symbol.Value + 0x1000
	if elf.ST_TYPE(symbol.Info) == elf.STT_TLS {
		want = symbol.Value + 0x2000
	}
	if got, err := fullContext().Locate(location); err != nil || got[0].Kind != InMemory || got[0].Address != want {
		t.Errorf("%s is at %+v, %v; want %#x", symbol.Name, got, err, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
