package cxxname

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
)

func TestCanonicalJoinsSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"unsigned long":               {"long unsigned int", "size_t", "std::uint64_t", "unsigned long int"},
		"const char*":                 {"char const*", "const char *"},
		"char* const":                 {"char *const"},
		"signed char":                 {"int8_t"},
		"<a::{closure_env#0}>":        {"< a::{closure_env#0} >"},
		"fn()-> core::Cell":           {"fn() -> core::Cell"},
		"long double":                 {"long double"},
		"<int, 4, 97, -1>":            {"<signed,4ul,(char)97,-1>", "<int32_t, 4U, 'a', (short)-1>"},
		"()":                          {"(void)", "( )"},
		"const std::list<a::b<int>>&": {"std::__cxx11::list<a::b<int> > const&", "const ::std::__1::list<struct a::b<int>> &"},
		"void(*)(int, Hidden)":        {"void (*)(int, (anonymous namespace)::Hidden)"},
	} {
		for _, spelling := range append(spellings, want) {
			if got := Canonical(spelling); got != want {
				t.Errorf("Canonical(%q) = %q, want %q", spelling, got, want)
			}
		}
	}
}

func TestCanonicalIgnoresWordOrderAndSpaces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"const", "volatile", "unsigned", "long", "long", "int"}
	for range 200 {
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		gap := strings.Repeat(" ", random.IntN(3))
		text := "box" + gap + "<" + gap + strings.Join(words, " "+gap) + gap + "*" + gap + ">"
		if got := Canonical(text); got != "box<const volatile unsigned long long*>" {
			t.Fatalf("Canonical(%q) = %q", text, got)
		}
	}
}

func TestParseSymbol(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN1aL2v1E":                       "a::v1",
		"_ZN12_GLOBAL__N_12anE":            "an",
		"_ZN4PoolImE4usedE":                "Pool<unsigned long>::used",
		"_ZZ2oviE1l_0":                     "ov(int)::l",
		"_ZZ4mainE2mn":                     "main::mn",
		"_ZZNK1C3getEPKcE1n":               "C::get(const char*) const::n",
		"_ZZN1CC4EvE1n":                    "C::C()::n",
		"_ZZZ4mainENKUlvE_clEvE5calls":     "main::calls",
		"_ZZ4showIiEvRKT_E2ssB5cxx11":      "show<int>(const int&)::ss",
		"_ZL4twin.lto_priv.1":              "twin",
		"calls.3":                          "calls",
		"counter.calls.llvm.12345":         "counter::calls",
		"_ZGVZ1fvE1l":                      "",
		"_ZN3app4HITS17h0123456789abcdefE": "app::HITS",
		"_ZN3app5DEPTH29_$u7b$$u7b$constant$u7d$$u7d$28_$u7b$$u7b$closure$u7d$$u7d$23__RUST_STD_INTERNAL_VAL17h0123456789abcdefE": "app::DEPTH",
		"_RNvNCNKNvCs9YXqC97Echl_3app5DEPTH0s_023___RUST_STD_INTERNAL_VAL":                                                        "app::DEPTH",
		"_RNvNCNKNvCs9YXqC97Echl_3app3L100023___RUST_STD_INTERNAL_VAL":                                                            "app::L10",
	} {
		if got := ParseSymbol(symbol).Path.Full(); got != want {
			t.Errorf("%s reads as %q, want %q", symbol, got, want)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		typed, symbol string
		want          Match
	}{
		{"a::v1", "_ZN1aL2v1E", Exact},
		{"'a::v1'", "_ZN1aL2v1E", Exact},
		{"'a'::v1", "_ZN1aL2v1E", Exact},
		{"v1", "_ZN1aL2v1E", Suffix},
		{"::v1", "_ZN1aL2v1E", NoMatch},
		{"'a()::v1'", "_ZN1aL2v1E", NoMatch},
		{"(anonymous namespace)::an", "_ZN12_GLOBAL__N_12anE", Exact},
		{"ov::l", "_ZZ2oviE1l", Exact},
		{"'ov(int32_t)::l'", "_ZZ2oviE1l", Exact},
		{"ov(long)::l", "_ZZ2oviE1l", NoMatch},
		{"C::get(char const *)::n", "_ZZNK1C3getEPKcE1n", Exact},
		{"'C::operator()(int)::n'", "_ZZN1CclEiE1n", Exact},
		{"'C::operator<<(int)::n'", "_ZZN1ClsEiE1n", Exact},
		{"Pool<size_t>::used", "_ZN4PoolImE4usedE", Exact},
		{"Pool<int>::used", "_ZN4PoolImE4usedE", NoMatch},
		{"Pool<std::vector<int>>::used", "_ZN4PoolISt6vectorIiSaIiEEE4usedE", Exact},
		{"Pool<int>::used", "_ZN4PoolIilE4usedE", NoMatch},
	} {
		readings, err := Parse(c.typed)
		if err != nil {
			t.Fatal(err)
		}
		if got := readings[0].Match(ParseSymbol(c.symbol).Path); got != c.want {
			t.Errorf("%s against %s: got %d, want %d", c.typed, c.symbol, got, c.want)
		}
	}
}

func TestParsePlaces(t *testing.T) {
	readings, err := Parse("'libfoo.so'::'server'::f::twin")
	if err != nil || len(readings) != 2 {
		t.Fatalf("got %v, %v", readings, err)
	}
	if first := readings[0]; !slices.Equal(first.Places, []string{"libfoo.so"}) || first.Path.String() != "server::f::twin" {
		t.Errorf("first reading: %+v", first)
	}
	if second := readings[1]; !slices.Equal(second.Places, []string{"libfoo.so", "server"}) || second.Path.String() != "f::twin" {
		t.Errorf("second reading: %+v", second)
	}
	for _, bad := range []string{"", "::", "a::", "''", "'one.c'::"} {
		if _, err := Parse(bad); !errors.Is(err, fault.Syntax) {
			t.Errorf("Parse(%q) gives %v", bad, err)
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"'one.cpp'::f(int) const::x", "a<b<(char)1>, 'x'>::operator<<", "_ZZ4showIiEvRKT_E2ssB5cxx11"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Canonical(text)
		ParseSymbol(text)
		readings, _ := Parse(text)
		for _, query := range readings {
			if query.Match(query.Path) != Exact {
				t.Errorf("%q does not match itself", text)
			}
		}
	})
}
