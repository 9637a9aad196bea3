package expr_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/eval/value/valuetest"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/test/lab"
)

var (
	integerTypes = []string{
		"bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned",
		"long", "unsigned long", "long long", "__int128", "unsigned __int128",
	}
	floatTypes = []string{"float", "double", "long double"}
)

// generator writes expressions that are valid C++ however they group, with few parentheses.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) integer(depth int) string {
	if depth == 0 {
		if g.IntN(2) == 0 {
			return fmt.Sprint("i", g.IntN(len(integerTypes)), "_")
		}
		return fmt.Sprintf(g.pick("%d", "%#x", "%#o"), g.Uint64()>>(1+g.IntN(63))) + g.pick("", "", "u", "L", "ull")
	}
	a, b := g.integer(depth-1), g.integer(g.IntN(depth))
	switch g.IntN(12) {
	case 0:
		return g.pick("- ", "+ ", "~", "!", "("+g.pick(integerTypes...)+")") + a
	case 1:
		return "(" + a + ")"
	case 2:
		return a + " ? " + b + " : " + g.integer(depth-1)
	case 3:
		return fmt.Sprint("(", a, g.pick(" << ", " >> "), g.IntN(34), ")")
	case 4:
		return "(" + g.float(depth-1) + g.pick(" < ", " >= ", " == ") + g.float(0) + ")"
	case 5:
		return "(" + g.pick(integerTypes...) + ")" + g.float(depth-1)
	case 6:
		return a + g.pick(" < ", " > ", " <= ", " >= ", " == ", " != ", " && ", " || ") + b
	default:
		return a + g.pick(" + ", " - ", " * ", " / ", " % ", " & ", " | ", " ^ ") + b
	}
}

func (g generator) float(depth int) string {
	if depth == 0 {
		return g.pick(fmt.Sprint("f", g.IntN(len(floatTypes)), "_"), fmt.Sprintf("%.12e", g.NormFloat64()*1000)+g.pick("", "f", "L"))
	}
	other := g.pick(g.float(depth-1), "("+g.integer(depth-1)+")")
	return g.pick("", "- ", "("+g.pick(floatTypes...)+")") + "(" + g.float(depth-1) + g.pick(" + ", " - ", " * ", " / ", " ? 1 : ") + other + " + 0.f)"
}

// oraclePrelude prints a value's class, size and significant bytes.
const oraclePrelude = `extern "C" int printf(const char *, ...);
template <class T> void show(T value) {
  bool is_float = (T)0.5 != 0 && sizeof(T) > 1;
  int used = is_float && sizeof(T) == 16 && __LDBL_MANT_DIG__ == 64 ? 10 : sizeof(T);
  printf("%s %d ", is_float ? "float" : (T)-1 < 0 ? "signed" : "unsigned", (int)sizeof(T));
  if (value != value) used = 0;
  for (int i = 0; i < used; i++) printf("%02x", ((unsigned char *)&value)[i]);
  printf("\n");
}
int main() {
`

// describe writes a value as the oracle's show does.
func describe(v value.Value) (string, error) {
	data, err := v.Bytes()
	class, size := "unsigned", len(data)
	if v.Type.Underlying().Signed {
		class = "signed"
	}
	if v.Kind() == ctype.Float {
		class = "float"
		if x, _ := v.BigFloat(); x == nil {
			data = nil
		} else if x.Prec() == 64 {
			data = data[:10]
		}
	}
	return fmt.Sprintf("%s %d %x", class, size, data), err
}

func TestArithmeticAgreesWithTheCompiler(t *testing.T) {
	const count = 1500
	w := valuetest.New(map[lab.Arch]*machine.Arch{lab.AMD64: machine.AMD64, lab.ARM64: machine.ARM64}[lab.Native])
	g := generator{rand.New(rand.NewPCG(1, 2))}
	source := oraclePrelude
	declare := func(typ, name, initial string) {
		v, err := evaluate(w, "("+typ+")"+initial)
		if err != nil {
			t.Fatal(err)
		}
		w.Values[name] = v
		source += fmt.Sprintf("  %s %s = %s;\n", typ, name, initial)
	}
	for i, typ := range integerTypes {
		declare(typ, fmt.Sprint("i", i, "_"), fmt.Sprintf("%#x", g.Uint64()|0x8080))
	}
	for i, typ := range floatTypes {
		declare(typ, fmt.Sprint("f", i, "_"), fmt.Sprint(g.NormFloat64(), "L"))
	}

	var texts, results []string
	for range count {
		text := g.pick(g.integer(1+g.IntN(4)), g.integer(1), g.float(1+g.IntN(2)))
		v, err := evaluate(w, text)
		if fault.CodeOf(err) == fault.Failed && err != nil {
			continue // C leaves it undefined
		}
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		result, err := describe(v)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		texts, results = append(texts, text), append(results, result)
		source += "  show(" + text + ");\n"
	}
	if len(texts) < count*3/4 {
		t.Fatalf("only %d of %d expressions have a value", len(texts), count)
	}

	lines := runOracle(t, source+"}\n")
	if len(lines) != len(texts) {
		t.Fatalf("the program printed %d results for %d expressions", len(lines), len(texts))
	}
	for i, want := range lines {
		if results[i] != want {
			t.Errorf("%s is %s; the compiler says %s", texts[i], results[i], want)
		}
	}
}

func runOracle(t *testing.T, source string) []string {
	program := lab.Build(t, lab.Spec{
		Name: "oracle", Text: map[string]string{"oracle.cpp": source},
		Flags: []string{"-g0", "-w", "-std=gnu++20", "-fwrapv", "-ffp-contract=off"},
	})
	output, err := exec.Command(program.Path).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
}
