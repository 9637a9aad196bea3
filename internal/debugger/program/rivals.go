package program

import (
	"path"
	"strings"

	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// rivals finds the few variables of a list that a spelling may match, so that spelling them all takes linear time.
type rivals map[rivalKey][]*Variable

// A rivalKey is what a spelling has in common with every variable that it matches.
type rivalKey struct {
	name   string // unqualified
	scoped string // with its scopes, but no arguments or parameters
	place  string // a file's name without its folder or a library's version, or "" for any
}

func keyFor(v *Variable, name cxxname.Path, place string) rivalKey {
	key := rivalKey{name: v.Path().Last()}
	for _, part := range name {
		key.scoped += "::" + part.Name
	}
	if place != "" {
		key.place, _, _ = strings.Cut(path.Base(path.Clean(place)), ".so")
	}
	return key
}

func indexRivals(variables []*Variable) rivals {
	r := rivals{}
	for _, v := range variables {
		for _, name := range v.Names {
			for _, place := range append([]string{"", v.declarer().Path, v.declarer().Label}, name.Files...) {
				r.add(keyFor(v, name.Path, place), v)
				if name.Linked != nil {
					r.add(keyFor(v, name.Linked, place), v)
				}
			}
		}
	}
	return r
}

func (r rivals) add(key rivalKey, v *Variable) {
	if known := r[key]; len(known) == 0 || known[len(known)-1] != v {
		r[key] = append(known, v)
	}
}

func (r rivals) of(v *Variable, place, spelled string) []*Variable {
	return r[keyFor(v, cxxname.Split(spelled), place)]
}
