package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/eval/value/valuetest"
	"github.com/tlv/tlv/internal/machine"
)

func evaluate(w *valuetest.World, text string) (value.Value, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return value.Value{}, err
	}
	return e.Eval(w)
}

func show(w *valuetest.World, text string) (string, error) {
	v, err := evaluate(w, text)
	if err != nil {
		return "", err
	}
	n, err := render.Snapshot(v, render.Options{})
	if err != nil {
		return "", err
	}
	return n.Text(), nil
}

func parse(t *testing.T, text string) *expr.Expr {
	t.Helper()
	e, err := expr.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

// values maps expressions to their text in the sample. Steps are separated by semicolons.
var values = map[string]string{
	"a::v1": "{x: 1, y: 2, z: 3}", "'a'::v1.y": "2", "'a::v1'.z": "3", "p->y + p.z + (*p).x + ref.y": "8",
	"p->limit": "64", "null->limit": "64", "a::v1.count": "5", "&((kk *)0)->z": "0x8", "&ref == p": "true",
	"bits.low": "5", "bits.wide": "-2", "bits.low - 6": "-1", "half.x": "1",
	"state == Busy": "true", "state - 2": "-1", "(State)2": "Done", "(enum Mode)3": "Read | Write",

	"arr[2:5]": "[4, 9, 16]", "arr[:2]": "[0, 1]", "arr[4:]": "[16, 25]", "ip[1:3]": "[1, 4]", "*ip@4": "[0, 1, 4, 9]",
	"arr[1]@b + 1": "[1, 4, 9]", "*(ip + 3)": "9", "*(2 + arr)": "4", "&arr[5] - ip": "5", "ip - &arr[2]": "-2",
	"(ip + 2)[-1]": "1", "(void *)ip + 1": "0x1011", "ip & 0xff": "16", "ip < ip + 1": "true", "null == nullptr": "true",
	"null && null->x": "false", "!null || 1 / 0": "true", "null ? null->x : -1": "-1", "1 ? 1 : 0.5": "1",
	"(1 ? 1 : 0.5) / 2": "0.5", "arr[b > 1 ? 2 : 3]": "4", "arr[b<c]>-1": "true",

	"0x10 + 010 + 0b11 + 1'000": "1027", "1e3": "1000", ".5f": "0.5", "0x1.8p1": "3", "(double).5": "0.5", "1 / 0.0": "+Inf",
	"0.1L": "0.1", "0.0 / 0 != 0.0 / 0": "true", "'a'": "97 'a'", `'\n' + '\0' + '\x01'`: "11", `"a\tb\101\""`: `"a\tbA\""`,
	"-1ull": "18446744073709551615", "(unsigned __int128)1 << 100": "1267650600228229401496703205376", "(u8)257": "1",

	"(a)-b*c": "1", "c*(a)-b": "19", "c*(State)-b": "-6", "(a)&c": "3", "(long unsigned int)-1 > 0": "true",
	"a<b>c": "false", "b<a>-c": "true", "b < a && c > -1": "true", "a<b>>1": "false", "b<c>=1": "true",
	"Pool<int>::used>>1": "5", "size_v<kk>": "12", "size_v<kk> - 2": "10", "size_v<kk>==12": "true",
	"sizeof(kk)": "12", "sizeof(a)": "4", "sizeof arr / sizeof *arr": "6", "sizeof(arr)[0]": "4", "sizeof(kk[2])": "24",
	"sizeof(ref)": "12", "sizeof(1 / 0)": "4", "sizeof(vec[1])": "4", "sizeof(absent)": "12", `sizeof "abc"`: "4",
	"((const struct kk *)0x1000)->y": "2", "*(int (*)[2])ip": "[0, 1]", "(int &)a::v1": "1", "(double)bare": "2.5",
	"((vector<int> *)&list)->size()": "4",

	"both.shared": "99", "both.r": "20", "both.Right::id": "2", "both.count": "1", "right->id": "2", "right->l": "10",
	"right->shared": "99", "(Right *)&both == right": "true", "&both == right": "true", "right == &both": "true",
	"(char *)right - (char *)static_cast<Both *>(right)": "24", "(long)reinterpret_cast<Both *>(right) - (long)right": "0",
	"dynamic_cast<Left *>(right)->id": "1", "dynamic_cast<kk *>(right)": "0x0", "(Right *)(Both *)0": "0x0",
	"*(Root *)right": "{shared: 99}", "(kk)child": "{x: 5, y: 6, z: 7}", "static_cast<Right &>(both).id": "2",

	`text == "hello"`: "true", `text == "hell"`: "false", `label < "abd"`: "true", `no_text != "x"`: "true", `s == "héllo"`: "true",
	"s == text": "false", "text == label": "false", "len(text)": "5", "s.size()": "6", "s[0]": "104 'h'", "s[3:]": `"llo"`,
	"vec[3]": "9", "vec[1:3]": "[1, 4]", "vec[1:4][2]": "9", "vec.back()": "25", "vec.empty()": "false", "vec.at(2)": "4", "vec.n": "6",
	"list[3]": "9", "len(list)": "4", "list[2:]": "[4, 9]", "list.front()": "0", `ages["bo"]`: "42", "ages.size()": "2",
	"some + 1": "6", "*some": "5", "some.value()": "5", "some_kk->y": "8", "some_kk.x": "7", "!none": "true", "!some_kk": "false",
	"none.has_value()": "false", "none.engaged": "false", "owner->z": "3", "owner.y": "2", "(*owner).x": "1",
	"owner.get()": "0x1000", "owner != nullptr": "true", "t.1": "4", "(t).0": "3", "move.1": "4", "move.Move.0": "3",

	"a = 9.7; a": "9", "a += b *= 2; a * 10 + b": "114", "a <<= 2; a >>= 1; a": "14", "some = 6; some": "6", "vec[1] = 8; arr[1]": "8",
	"bits.wide = 255; bits": "{low: 5, wide: 255, tail: 6}", "bits.low = 10; bits": "{low: 2, wide: -2, tail: 6}",
	`label = "xy"; label`: `"xy"`, "*p = some_kk; a::v1": "{x: 7, y: 8, z: 9}", "p = nullptr; p": "0x0",
	"$old = a::v1; p->x = 50; $old.x": "1", "$n = 1; $n += 2; $n": "3", "$v = vec[1:3]; $v[1]": "4", "sizeof(a = 1); a": "7",
}

func TestValues(t *testing.T) {
	for steps, want := range values {
		w := valuetest.Sample()
		var got string
		var err error
		for text := range strings.SplitSeq(steps, "; ") {
			if got, err = show(w, text); err != nil {
				break
			}
		}
		if err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", steps, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, test := range []struct {
		text    string
		code    fault.Code
		message string
	}{
		{"1 / 0", fault.Failed, "division by zero"},
		{"1 << 32", fault.Failed, "32 bits"},
		{"1 >> -1", fault.Failed, "cannot shift"},
		{"(-2147483647 - 1) / -1", fault.Failed, "does not fit"},
		{"(int)1e10", fault.Failed, "does not fit"},
		{"1.5 % 2", fault.Syntax, "does not apply"},
		{"p + p", fault.Syntax, "does not apply"},
		{"p - ip", fault.Syntax, "does not apply"},
		{"*a", fault.Syntax, "not a pointer"},
		{"&bits.low", fault.Syntax, "no address"},
		{"(kk)1", fault.Syntax, "cannot be cast"},
		{"null->x", fault.Unreadable, "null pointer"},
		{"*(int *)8", fault.Unreadable, "not mapped"},
		{"half.y", fault.OptimizedOut, "optimized out"},
		{"half.z", fault.OptimizedOut, "optimized out"},
		{"absent.x + 1", fault.NotAllocated, "no copy"},
		{"&absent", fault.NotAllocated, "no copy"},
		{"(nope) - 1", fault.NoSymbol, "no variable nope"},
		{"(nope *)0", fault.NoSymbol, "no type nope"},
		{"p->limti", fault.NoSymbol, "did you mean limit"},
		{"both.id", fault.Ambiguous, "Left::id or Right::id"},
		{"arr[6]", fault.Failed, "length is 6"},
		{"arr[2:7]", fault.Failed, "length is 6"},
		{"vec[-1]", fault.Failed, "length is 6"},
		{"list[4]", fault.Failed, "length is 4"},
		{"*ip@-1", fault.Failed, "not a range"},
		{`ages["cy"]`, fault.Failed, "no such key"},
		{"none.x", fault.Failed, "nullopt"},
		{"quit.Move", fault.Failed, "is Quit"},
		{"f(1)", fault.Unsupported, "runs no code"},
		{"vec.clear()", fault.Unsupported, "runs no code"},
		{"s = s", fault.Unsupported, "holds pointers"},
		{"owner = p", fault.Syntax, "cannot be assigned"},
		{"1 = 2", fault.Unsupported, "cannot be assigned"},
		{`label = "too long"`, fault.Failed, "do not fit"},
	} {
		got, err := show(valuetest.Sample(), test.text)
		if err == nil || fault.CodeOf(err) != test.code || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%s = %s, %v; want %s: %s", test.text, got, err, test.code, test.message)
		}
	}
}

func TestSyntaxErrorsGiveTheColumn(t *testing.T) {
	for text, column := range map[string]int{
		"": 1, "a +": 4, "a b": 3, "(a": 3, "a[1": 4, "é + #": 5, `1 + "x`: 5, "09": 1, "a.": 3, "a ? b": 6, "a++": 2,
		"a, b": 2, "a *": 4, "int": 1, `"\q"`: 1, "static_cast<long char>(1)": 13, "a > = 1": 5,
		strings.Repeat("(", 5000): 101, strings.Repeat("-1", 10000): 16385,
	} {
		_, err := evaluate(valuetest.Sample(), text)
		syntax, ok := errors.AsType[*expr.SyntaxError](err)
		if !ok || syntax.Column != column || fault.CodeOf(err) != fault.Syntax {
			t.Errorf("%.20s: %v; want column %d", text, err, column)
		}
	}
}

func TestNamesAreHandedOverAsTyped(t *testing.T) {
	for _, name := range []string{
		"::x", "Pool<int>::used", "data_type_for_v<int32_t>", "'a::v1'", "'a'::v1", "'one.cpp'::twin", "'counter()::calls'",
		"counter()::calls", "f(int, char const*)::x", "(anonymous namespace)::x", "a::(anonymous namespace)::x",
		"m<std::pair<A, B>>::n", "S::get() const::x", "stringify<int>(int const&)::ss[abi:cxx11]", "F::operator()()::x",
		"Buf<char[4], -1>::x", "Fn<void (int)>::x",
	} {
		if got, ok := parse(t, " "+name+".m[1]->n ").Root(); !ok || got != name {
			t.Errorf("the root of %s is %q", name, got)
		}
	}
	if name, ok := parse(t, "a + 1").Root(); ok {
		t.Errorf("a sum has the root %s", name)
	}
}

func TestParseList(t *testing.T) {
	for _, want := range [][]string{
		{"a", "m<A, B>::n", "f(int, long)::x", "(map<int, int> *)p"},
		{"a < b", "c > d"}, {"a < b", "c > -1"}, {`","`, "','"}, {"v<A, B>", "unsigned long"},
	} {
		list, err := expr.ParseList(strings.Join(want, ", "))
		var got []string
		for _, e := range list {
			got = append(got, e.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestTypesNeedNoReads(t *testing.T) {
	for text, want := range map[string]string{
		"kk": "kk", "a": "int", "unsigned": "unsigned int", "const char *const *": "const char *const *", "u32": "u32",
		"int (*)(char, ...)": "int (*)(char, ...)", "kk[2][3]": "kk[2][3]", "null->x": "int", "*null": "kk", "ref": "kk &",
		"a / 0": "int", "a + 1ul": "unsigned long", "1 ? a : 1.f": "float", "&arr": "int (*)[6]", "ip[a - 1]": "int",
		"*ip@4": "int[4]", "right->shared": "long", "a = 2": "int", "absent.y": "int", "2147483648": "long", "0x80000000": "unsigned int",
	} {
		w := valuetest.Sample()
		got, err := parse(t, text).EvalType(w)
		if err != nil || got.String() != want || w.Reads != 0 {
			t.Errorf("%s has type %v, %v, after %d reads; want %s", text, got, err, w.Reads, want)
		}
	}
}

func TestTypesThatDependOnMemory(t *testing.T) {
	for text, want := range map[string]string{"*ip@b": "int[2]", "vec[1]": "int", "some_kk.x": "int", "right->l": "long", "a ? p : *p": "kk *"} {
		if got, err := parse(t, text).EvalType(valuetest.Sample()); err != nil || got.String() != want {
			t.Errorf("%s has type %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestTypesAreLookedUpOnlyWhenNeeded(t *testing.T) {
	w := valuetest.Sample()
	for _, text := range []string{"(a) - b", "sizeof(a)", "a<b>c", "(uint64_t)-1", "(u32)a", "(arr[1]) * 2", "a"} {
		e := parse(t, text)
		_, errValue := e.Eval(w)
		_, errType := e.EvalType(w)
		if errValue != nil || errType != nil || len(w.TypeLookups) > 0 {
			t.Fatalf("%s: %v, %v, looked up %q", text, errValue, errType, w.TypeLookups)
		}
	}
}

func TestNotes(t *testing.T) {
	for text, withNote := range map[string]bool{
		"cold.x": true, "1 + cold.x": true, "!cold.x": true, "(char)cold.y": true, "cold_p": true,
		"cold_p->x": false, "cold_p[0]": false, "&cold": false, "cold.limit": false, "(double)bare": false,
	} {
		if v, err := evaluate(valuetest.Sample(), text); err != nil || (v.Note != "") != withNote {
			t.Errorf("%s has the note %q, %v", text, v.Note, err)
		}
	}
}

func TestMutates(t *testing.T) {
	for text, want := range map[string]bool{"a = 1": true, "1 + (a >>= 1)": true, "$x = 1": true, "a == 1": false, "a >= 1": false} {
		if parse(t, text).Mutates() != want {
			t.Errorf("%s: Mutates is not %t", text, want)
		}
	}
}

func TestCompleteMembers(t *testing.T) {
	const kk = "count limit x y z"
	for text, want := range map[string]string{
		"p": kk, "1 + (b * owner": kk, "some_kk": kk, "absent": kk, "((kk *)0)": kk, "right": "count flag id l r shared", "move": "0 1", "a": "", "+": "",
	} {
		if got := strings.Join(expr.CompleteMembers(text, valuetest.Sample()), " "); got != want {
			t.Errorf("after %s: %q, want %q", text, got, want)
		}
	}
}

func TestFourBytePointers(t *testing.T) {
	w := valuetest.New(machine.Wasm32)
	for text, want := range map[string]string{
		"sizeof(long) + sizeof(void *) + sizeof(size_t)": "12", "(int *)0xfffffffc + 2": "0x4", "(int *)4 - (int *)12": "-2", "-1L < 1U": "false",
	} {
		if got, err := show(w, text); got != want {
			t.Errorf("%s = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestCaret(t *testing.T) {
	_, err := expr.Parse("a + )")
	syntax, ok := errors.AsType[*expr.SyntaxError](err)
	if !ok || syntax.Caret() != "a + )\n    ^" || err.Error() != `column 5: expected a value, not ")"` {
		t.Errorf("got %v", err)
	}
}

func TestOneDefinitionOfTruth(t *testing.T) {
	w := valuetest.Sample()
	for text, want := range map[string]bool{
		"some": true, "some_kk": true, "none": false, "null": false, "p": true, "arr": true,
		"vec": true, "vec[1:1]": false, "s": true, "ages": true, "0.0": false,
	} {
		holds, errOfCondition := parse(t, text).Holds(w)
		negated, errOfOperator := show(w, "!"+text)
		v, _ := evaluate(w, text)
		truth, errOfValue := expr.Truth(v)
		if err := errors.Join(errOfCondition, errOfOperator, errOfValue); err != nil || holds != want || truth != want || negated != fmt.Sprint(!want) {
			t.Errorf("%s: condition %v, value %v, negated %s, want %v; %v", text, holds, truth, negated, want, err)
		}
	}
	if _, err := parse(t, "a::v1").Holds(w); !errors.Is(err, fault.Syntax) {
		t.Errorf("a plain struct as a condition gives %v", err)
	}
}
