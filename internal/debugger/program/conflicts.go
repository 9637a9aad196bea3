package program

import (
	"path"
	"strings"

	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// conflictIndex finds the few variables of a list that a spelling may match, so that spelling them all takes linear time.
type conflictIndex map[conflictKey][]*Variable

// A conflictKey is what a spelling has in common with every variable that it matches.
type conflictKey struct {
	name   string // unqualified
	scoped string // with its scopes, but no arguments or parameters
	place  string // a file's name without its folder or a library's version, or "" for any
}

func keyFor(v *Variable, name cxxname.Path, place string) conflictKey {
	key := conflictKey{name: v.Path().Last()}
	for _, part := range name {
		key.scoped += "::" + part.Name
	}
	if place != "" {
		key.place, _, _ = strings.Cut(path.Base(path.Clean(place)), ".so")
	}
	return key
}

func indexConflicts(variables []*Variable) conflictIndex {
	index := conflictIndex{}
	for _, v := range variables {
		for _, name := range v.Names {
			for _, place := range append([]string{"", v.declarer().Path, v.declarer().Label}, name.Files...) {
				index.add(keyFor(v, name.Path, place), v)
				if name.Linked != nil {
					index.add(keyFor(v, name.Linked, place), v)
				}
			}
		}
	}
	return index
}

func (index conflictIndex) add(key conflictKey, v *Variable) {
	if known := index[key]; len(known) == 0 || known[len(known)-1] != v {
		index[key] = append(known, v)
	}
}

func (index conflictIndex) of(v *Variable, place, spelled string) []*Variable {
	return index[keyFor(v, cxxname.Split(spelled), place)]
}
