package cxxname

import (
	"regexp"
	"testing"
)

var patternSymbols = []string{
	"_ZNSt6vectorIiSaIiEE9push_backERKi", "_ZNSsC1Ev", "_ZNSo5flushEv", "_ZN2db6readerD2Ev", "_Znwm", "_ZN1aplERKNS_1bE",
	"_ZN4PoolIPKmLb1ELi12EE4usedE", "_ZZ7counteriE5calls", "_ZN3app5DEPTH17h0123456789abcdefE", "__physics_MOD_speed", "plain_c",
}

func requireClues(t *testing.T, text string) {
	t.Helper()
	pattern, err := NewPattern(text)
	for _, symbol := range patternSymbols {
		if name := ParseSymbol(symbol).Path.String(); err == nil && pattern.MatchString(name) && !pattern.MayMatch(symbol) {
			t.Errorf("%s matches %s, but its clues %q rule out %s", text, name, pattern.Clues, symbol)
		}
	}
}

func TestEveryPartOfANameFindsItsSymbol(t *testing.T) {
	for _, symbol := range patternSymbols {
		name := ParseSymbol(symbol).Path.String()
		for end := range len(name) + 1 {
			for start := range end {
				requireClues(t, regexp.QuoteMeta(name[start:end]))
			}
		}
	}
	if pattern, _ := NewPattern(`^std::(reader|flush)$`); pattern.MayMatch("_Znwm") {
		t.Errorf("the clues %q rule nothing out", pattern.Clues)
	}
}

func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"(?i)READER", "flush|std", "(nothing)?used", "(nothing)*calls", "db.*er$", "(", "operator new"} {
		f.Add(seed)
	}
	f.Fuzz(requireClues)
}
