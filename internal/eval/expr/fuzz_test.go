package expr_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value/valuetest"
)

// exercise does all that can be done with a text, which may fail but must not panic.
func exercise(t *testing.T, w *valuetest.World, text string) {
	expr.CompleteMembers(text, w)
	list, err := expr.ParseColumns(text)
	if err != nil && !errors.Is(err, fault.Syntax) {
		t.Fatalf("parsing %q failed with %v", text, err)
	}
	for _, e := range list {
		if _, err := expr.Parse(e.Text); err != nil {
			t.Fatalf("the item %q does not parse alone: %v", e.Text, err)
		}
		if typ, err := e.EvalType(w); err == nil {
			_, _ = render.Describe(typ)
		}
		v, err := e.Eval(w)
		if err != nil {
			continue
		}
		if n, err := render.Snapshot(v, render.Options{MaxElements: 4}); err == nil {
			if _, err := json.Marshal(n); err != nil {
				t.Fatalf("%s is %s, which gives bad JSON: %v", e.Text, n.Text(), err)
			}
		}
	}
}

func FuzzEval(f *testing.F) {
	for text := range values {
		f.Add(text)
	}
	f.Add(`(arr) as b, 1 as "d"`)
	f.Fuzz(func(t *testing.T, text string) { exercise(t, valuetest.Sample(), text) })
}

// TestAnyOperatorOnAnyValue reaches the ill-typed combinations that mutated bytes seldom do.
func TestAnyOperatorOnAnyValue(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	operands := append(slices.Sorted(maps.Keys(valuetest.Sample().Values)), "0", "-1", "1.5", `"x"`, "nullptr", "0x7fffffffffffffff")
	forms := strings.Fields(`*X &X -X !X ~X X[X] X[X:X] X[:X] X[X:] X@X X+X X-X X/X X<<X X==X X<X X&&X X?X:X X=X X+=X $v=X
		X.x X->id X.0 X.size() X.get() X.front() X.back() X.at(X) sizeof(X) (T)X dynamic_cast<T>(X) reinterpret_cast<T>(X)`)
	types := strings.Fields("int bool double void void* char* char[3] int[] kk kk& Both* Root& State string int(*)() int&[2] void[2]")
	var generate func(depth int) string
	generate = func(depth int) string {
		if depth == 0 {
			return g.pick(operands...)
		}
		parts := strings.Split(strings.Replace(g.pick(forms...), "T", g.pick(types...), 1), "X")
		text := parts[0]
		for _, part := range parts[1:] {
			text += "(" + generate(g.IntN(depth)) + ")" + part
		}
		return text
	}
	for range 400 {
		w := valuetest.Sample()
		for range 10 {
			exercise(t, w, generate(1+g.IntN(3)))
		}
	}
}

func TestDeepAndLongTextsEnd(t *testing.T) {
	for _, unit := range []string{"a<", "(a)", "sizeof ", "a?1:", "a?s:", "1+", "*", "a(", "(int(*", "arr[:", "a::", "p."} {
		for _, count := range []int{90, 2000} {
			exercise(t, valuetest.Sample(), strings.Repeat(unit, count)+"nope")
		}
	}
}
