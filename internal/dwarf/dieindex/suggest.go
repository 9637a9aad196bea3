package dieindex

import (
	"iter"

	"github.com/tlv/tlv/internal/dwarf/die"
)

// Past these bounds, on the units for one name and on the names in one run, a scan is the quicker way.
const maxSuggestedUnits, maxSuggestions = 4, 8

// Suggest yields the variables with a name in the units that the file's own index lists for it, a unit
// at a time. There may be others: it serves a caller that knows its entry when it sees it, and
// otherwise goes on to Lookup, which also reports any error. It yields nothing if Lookup is quicker.
func (x *Index) Suggest(name, qualified string) iter.Seq[[]die.Ref] {
	return func(yield func([]die.Ref) bool) {
		q := query{kind: Variables, base: name}
		if x.typesExpected.Load() || x.tableFor(Variables).isComplete() || x.suggestions.Add(1) > maxSuggestions {
			return
		}
		key, _ := q.keys()
		for _, unit := range x.data.UnitsNaming(name, qualified, maxSuggestedUnits) {
			candidates, err := newCollector(1<<Variables, &abridged{}, 0).collect(unit, nil)
			if unit.Release(); err != nil {
				return
			}
			var records []record
			for _, c := range candidates {
				if c.key == key {
					records = append(records, c.record)
				}
			}
			matches, err := x.resolve(Variables, q, records)
			if err != nil || !yield(refsOf(matches)) {
				return
			}
		}
	}
}
