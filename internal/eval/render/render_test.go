package render_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/eval/value/valuetest"
)

func snapshot(t testing.TB, w *valuetest.World, text string, options render.Options) *render.Node {
	t.Helper()
	e, err := expr.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	v, err := e.Eval(w)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	n, err := render.Snapshot(v, options)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return n
}

func TestTextAndJSON(t *testing.T) {
	type options = render.Options
	const gone = `{"error":{"code":"optimized-out","message":"the value is optimized out"}}`
	for _, test := range []struct {
		expr       string
		options    options
		text, json string
	}{
		{"ref", options{}, "{x: 1, y: 2, z: 3}", `{"x":1,"y":2,"z":3}`},
		{"child", options{}, "{x: 5, y: 6, z: 7, w: 8}", `{"x":5,"y":6,"z":7,"w":8}`},
		{"*right", options{}, "{Left: {shared: 99, id: 1, l: 10}, Right: {shared: 99, id: 2, r: 20}, count: 1, flag: true}",
			`{"Left":{"shared":99,"id":1,"l":10},"Right":{"shared":99,"id":2,"r":20},"count":1,"flag":true}`},
		{"half", options{}, "{x: 1, y: <optimized-out: the value is optimized out>, z: <optimized-out: the value is optimized out>}",
			`{"x":1,"y":` + gone + `,"z":` + gone + `}`},
		{"-1ul", options{}, "18446744073709551615", "18446744073709551615"},
		{"0.1f", options{}, "0.1", "0.1"},
		{"1e4000L", options{}, "1e+4000", "1e+4000"},
		{"0.0/0", options{}, "NaN", `"NaN"`},
		{"-1/0.0", options{}, "-Inf", `"-Inf"`},
		{"'A'", options{}, "65 'A'", "65"},
		{"state", options{}, "Busy", `"Busy"`},
		{"(State)5", options{}, "5", "5"},
		{"mode", options{}, "Read | Sync", `"Read | Sync"`},
		{"(Mode)5", options{}, "5", "5"},
		{"callback", options{}, "0x400 <main>", `"0x400"`},
		{"owner", options{}, "0x1000", `"0x1000"`},
		{"text", options{}, `0x1030 "hello"`, `"hello"`},
		{"no_text", options{}, "0x0", `"0x0"`},
		{"(char *)8", options{}, "0x8 <unreadable>", `"0x8"`},
		{"label", options{}, `"abc"`, `"abc"`},
		{"(uint8_t[2])label", options{}, "[97, 98]", "[97,98]"},
		{`"\033[2J\u202e\xff<"`, options{}, `"\x1b[2J\u202e\xff<"`, `"\u001b[2J` + "\u202e" + `\\xff<"`},
		{"ages", options{}, `{"ann": 31, "bo": 42}`, `{"ann":31,"bo":42}`},
		{"twice", options{}, `{"k": 1, "k": 2}`, `[["k",1],["k",2]]`},
		{"some", options{}, "5", "5"},
		{"none", options{}, "nullopt", "null"},
		{"quit", options{}, "Quit", `"Quit"`},
		{"move", options{}, "Move(3, 4)", `{"Move":[3,4]}`},
		{"vec", options{Raw: true}, "{data: 0x1010, n: 6}", `{"data":"0x1010","n":6}`},
		{"vec", options{MaxElements: 2}, "[0, 1, ...+4 more]", "[0,1]"},
		{"list", options{MaxElements: 2}, "[0, 1, ...]", "[0,1]"},
		{"list", options{MaxElements: 4}, "[0, 1, 4, 9]", "[0,1,4,9]"},
		{"*(int (*)[])ip", options{}, "[...]", "[]"},
		{"s", options{MaxString: 2}, `"h"...+5 more`, `"h"`},
		{"text", options{MaxString: 2}, `0x1030 "he"...+3 more`, `"he"`},
		{"*p@1", options{MaxDepth: 1}, "[{...}]", "[{}]"},
		{"bits", options{Format: 'x'}, "{low: 0x5, wide: 0xfffffffe, tail: 0x6}", `{"low":5,"wide":-2,"tail":6}`},
		{"(char)-1", options{Format: 'u'}, "255", "255"},
		{"-1u", options{Format: 'd'}, "-1", "-1"},
		{"state", options{Format: 'd'}, "1", "1"},
		{"8", options{Format: 'o'}, "010", "8"},
		{"5", options{Format: 't'}, "101", "5"},
		{"66", options{Format: 'c'}, "66 'B'", "66"},
		{"0x400", options{Format: 'a'}, "0x400 <main>", "1024"},
		{"(uint8_t *)text", options{Format: 's'}, `0x1030 "hello"`, `"hello"`},
	} {
		n := snapshot(t, valuetest.Sample(), test.expr, test.options)
		data, err := n.MarshalJSON()
		if n.Text() != test.text || string(data) != test.json || err != nil || !json.Valid(data) {
			t.Errorf("%s with %+v:\n got %s  %s\nwant %s  %s", test.expr, test.options, n.Text(), data, test.text, test.json)
		}
	}
}

func TestDynamicTypes(t *testing.T) {
	for text, want := range map[string]string{"right": "Both", "*right": "Both", "both": "", "ref": "", "p": ""} {
		if got := snapshot(t, valuetest.Sample(), text, render.Options{}).DynamicType; got != want {
			t.Errorf("%s has the dynamic type %q, want %q", text, got, want)
		}
	}
}

func TestCuts(t *testing.T) {
	got := snapshot(t, valuetest.Sample(), "*ages.data@2", render.Options{MaxElements: 1, MaxString: 2}).Cuts()
	want := []render.Cut{{Path: "", Shown: 1, Length: 2}, {Path: "[0].first", Shown: 2, Length: 3}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestReadsAreInBulk(t *testing.T) {
	w := valuetest.Sample()
	n := snapshot(t, w, "*(kk *)0x1000@300", render.Options{MaxElements: 300})
	reads := w.Reads
	if strings.Count(n.Text(), "z:") != 300 || reads != 1 || w.Reads != reads {
		t.Errorf("3600 bytes took %d reads, and their text %d more", reads, w.Reads-reads)
	}
}

func TestEndOfMemory(t *testing.T) {
	w := valuetest.Sample()
	if err := w.WriteMemory(valuetest.End-4, []byte("end\x00")); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"(char *)0x8ffc":     `0x8ffc "end"`,
		"*(short *)0x8ffe@2": "[100, <unreadable: 0x9000 is not mapped>]",
	} {
		if got := snapshot(t, w, text, render.Options{}).Text(); got != want {
			t.Errorf("%s = %s, want %s", text, got, want)
		}
	}
	if _, err := render.Snapshot(value.At(w.Env(), w.Types["kk"], 0), render.Options{}); !errors.Is(err, fault.Unreadable) {
		t.Errorf("a struct at address 0 gave %v", err)
	}
}

func TestExplosiveValuesEnd(t *testing.T) {
	w := valuetest.Sample()
	endless := w.Struct("Endless", ctype.Definition{})
	w.Env().Printers = []value.Printer{func(v value.Value) (value.View, bool) {
		return value.Indexed(math.MaxInt64, func(int64) (value.Value, error) { return v, nil }), true
	}}
	v := value.At(w.Env(), endless, valuetest.Start)
	n, err := render.Snapshot(v, render.Options{MaxDepth: math.MaxInt})
	if err != nil || !n.Truncated || strings.Count(n.Text(), "[") > 60_000 {
		t.Errorf("the budget did not hold: %v", err)
	}
	w.Env().Check = func() error { return context.Canceled }
	if _, err := render.Snapshot(v, render.Options{}); fault.CodeOf(err) != fault.Interrupted {
		t.Errorf("an interrupted snapshot gave %v", err)
	}
}

func TestIndented(t *testing.T) {
	w := valuetest.Sample()
	for text, want := range map[string]string{
		"*ages.data@2": "[\n  {\n    first: \"ann\",\n    second: 31,\n  },\n  {\n    first: \"bo\",\n    second: 42,\n  },\n]",
		"arr":          "[\n  0, 1, 4, 9,\n  16, 25,\n]",
		"t":            "{\n  __0: 3,\n  __1: 4,\n}",
		"move":         "Move(\n  3,\n  4,\n)",
	} {
		if got := snapshot(t, w, text, render.Options{}).Indented(14); got != want {
			t.Errorf("%s:\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestNumber(t *testing.T) {
	for text, want := range map[string]string{"-1ul": "18446744073709551615", "0.25": "1/4", "state": "1", "p": "4096", "some": "5", "1/0.": "", "s": ""} {
		got := ""
		if number, ok := snapshot(t, valuetest.Sample(), text, render.Options{}).Number(); ok {
			got = number.RatString()
		}
		if got != want {
			t.Errorf("%s is the number %q, want %q", text, got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	for _, test := range []struct{ a, b, want string }{
		{"a::v1", "ref", ""},
		{"a::v1", "(kk)arr[1:4]", ".y .z"},
		{"vec[:1]", "vec[:2]", "[1]"},
		{"vec[:4]", "vec[:5]", ".size()"},
		{"ages", "twice", `["ann"] ["bo"] ["k"] ["k"]`},
		{"*ages.data@1", "*twice.data@1", "[0].first [0].second"},
	} {
		w, options := valuetest.Sample(), render.Options{MaxElements: 3}
		var paths []string
		for _, d := range render.Diff(snapshot(t, w, test.a, options), snapshot(t, w, test.b, options)) {
			paths = append(paths, d.Path)
		}
		if got := strings.Join(paths, " "); got != test.want {
			t.Errorf("%s and %s differ at %q, want %q", test.a, test.b, got, test.want)
		}
	}
}

func TestDescribe(t *testing.T) {
	w := valuetest.Sample()
	for typ, want := range map[*ctype.Type]string{
		ctype.PointerTo(w.Types["Bits"], 8): `Bits * (size 8)
struct Bits (size 8)
  OFFSET    SIZE  MEMBER
     0:0      :3  unsigned int low
     0:3      :9  int wide
     1:4     :20  (hole)
       4       2  short tail
       6       2  (padding)`,
		w.Types["Both"]: `struct Both (size 64)
  OFFSET    SIZE  MEMBER
       0      32  (base) Left
      24      32  (base) Right
      48       8  union
      48       8    long count
      48       1    bool flag
               8  (virtual-base) Root`,
		w.Types["Mode"]: "enum Mode (size 4)\n  Read = 1\n  Write = 2\n  Sync = 8",
	} {
		d, err := render.Describe(typ)
		if err != nil {
			t.Fatal(err)
		}
		if d.Text() != want {
			t.Errorf("got\n%s\nwant\n%s", d.Text(), want)
		}
	}
}

func BenchmarkSnapshot(b *testing.B) {
	v := valuetest.Sample().Values["a::v1"]
	for b.Loop() {
		if _, err := render.Snapshot(v, render.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
