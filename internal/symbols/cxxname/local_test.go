package cxxname

import (
	"slices"
	"testing"
)

var actorSymbols = map[string]string{
	"_ZZ5servePZ5serveiE15_Z5servei.Frame.actorE4same":         "_ZZ5serveiE4same",
	"_ZGVZ5servePZ5servevE15_Z5servev.Frame.actorE4same_0":     "_ZGVZ5servevE4same_0",
	"_ZZ6hiddenPZL6hiddenvE17_ZL6hiddenv.Frame.actorE4same":    "_ZZL6hiddenvE4same",
	"_ZZ5servePZ5serveE11serve.Frame.actorE4same":              "_ZZ5serveE4same",
	"_ZZ5servePZ5servevE99_Z5servev.Frame.actorE12wrong_count": "_ZZ5servePZ5servevE99_Z5servev.Frame.actorE12wrong_count",
}

func TestWithoutActor(t *testing.T) {
	for symbol, want := range actorSymbols {
		if got := WithoutActor(symbol); got != want {
			t.Errorf("%s became %s; want %s", symbol, got, want)
		}
	}
}

func TestSiblingsRiseInSourceOrder(t *testing.T) {
	for _, symbols := range [][]string{
		{"_ZZ1fvE1v", "_ZZ1fvE1v_0", "_ZZ1fvE1v_9", "_ZZ1fvE1v__10_"},
		{"_ZZZ1fvENKUlvE_clEvE1v", "_ZZZ1fvENKUlvE_clEvE1v_0", "_ZZZ1fvENKUlvE0_clEvE1v", "_ZZZ1fvENKUlvE10_clEvE1v"},
		{"f.v", "f.v.2", "f.v.10"},
	} {
		for i := 1; i < len(symbols); i++ {
			earlierFamily, earlier := Sibling(symbols[i-1])
			if family, numbers := Sibling(symbols[i]); family != earlierFamily || slices.Compare(earlier, numbers) >= 0 {
				t.Errorf("%s is %s %v, and the one before is %s %v", symbols[i], family, numbers, earlierFamily, earlier)
			}
		}
	}
}

func FuzzLocalSymbols(f *testing.F) {
	for symbol := range actorSymbols {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if _, numbers := Sibling(symbol); len(numbers) == 0 {
			t.Errorf("%q has no number of its own", symbol)
		}
	})
}
