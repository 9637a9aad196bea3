package dietype

import (
	"strings"
	"testing"
)

// FuzzSplitInstance checks that splitting a name loses nothing but spaces.
func FuzzSplitInstance(f *testing.F) {
	for _, name := range []string{"pair<A, B<C, D> >", "task<f(int, char)::<lambda()> >", "operator<<<(lambda at a.cc:1:2)>", "A<B>::C<D>", "<lambda()>"} {
		f.Add(name)
	}
	compact := func(text string) string { return strings.Join(strings.Fields(text), "") }
	f.Fuzz(func(t *testing.T, name string) {
		joined, items := splitInstance(name)
		if items != nil {
			joined += "<" + strings.Join(items, ",") + ">"
		}
		if compact(joined) != compact(name) {
			t.Errorf("%q is split into %q", name, items)
		}
	})
}
