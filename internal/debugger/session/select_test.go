package session

import (
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/target/backend"
)

// Any name, once quoted, is one selector that finds its thread. Any text at all is a selector or an error.
func FuzzSelectors(f *testing.F) {
	for _, seed := range []string{"GC Thread#0", "it's", `"a", 'b'`, "a=b", "12", "1-3", "all", "[", `\`, "\xff\n", "a\u00a0b", "'", ",", "ns=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		named := backend.Thread{ID: 100, Name: name}
		s := &Session{threads: []backend.Thread{named, {ID: 101, Name: "other"}}}
		_, _ = s.Choose(name)
		if name == "" {
			return
		}
		selector, rest := CutSelector("101," + QuoteItem(name) + " print 'x'")
		threads, err := s.Choose(selector)
		if rest != "print 'x'" || !slices.Equal(threads, s.threads) {
			t.Errorf("%q is cut into %q and %q, and gives %v, %v", name, selector, rest, threads, err)
		}
		if threads, err := s.Choose(QuoteItem(name)); !slices.Contains(threads, named) {
			t.Errorf("%q gives %v, %v", QuoteItem(name), threads, err)
		}
	})
}
