package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// MemberNames lists, in order, the names that Field finds in a type.
func MemberNames(t *ctype.Type) []string {
	var names []string
	_ = walk(t, func(s subobject) bool { // what has no definition adds no names
		for _, field := range s.def.Fields {
			if field.Name != "" && !field.Artificial {
				names = append(names, field.Name)
			}
		}
		for _, static := range s.def.Statics {
			names = append(names, static.Name)
		}
		return true
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// ShownNames is like MemberNames, but if a printer shows the value as a Record, it lists that one's fields.
func ShownNames(t *ctype.Type, view View) []string {
	record, ok := view.(Record)
	if !ok {
		return MemberNames(t)
	}
	var names []string
	for _, field := range record.Fields {
		names = append(names, field.Name)
	}
	return names
}

// unknownMember looks for suggestions only when its text is wanted, because printers
// probe for members all the time.
type unknownMember struct {
	class *ctype.Type
	view  View
	name  string
}

// NoField is the error for a name that a record lacks, if no struct stands behind it.
func (r Record) NoField(t *ctype.Type, name string) error {
	return fault.NoSymbol.Errorf("%w", &unknownMember{class: t, view: r, name: name})
}

func (e *unknownMember) Error() string {
	const maxSuggestions = 5
	names := ShownNames(e.class, e.view)
	message := fmt.Sprintf("%s has no member %s", e.class, e.name)
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !Similar(name, e.name) })
	switch {
	case len(near) > 0:
		return message + "; did you mean " + strings.Join(near[:min(len(near), maxSuggestions)], " or ") + "?"
	case len(names) > 0 && len(names) <= maxSuggestions:
		return message + "; it has " + strings.Join(names, ", ")
	default:
		return message
	}
}

// Similar reports whether two names differ only by case, an affix, or one typo.
func Similar(a, b string) bool {
	a, b = strings.ToLower(strings.Trim(a, "_")), strings.ToLower(strings.Trim(b, "_"))
	if min(len(a), len(b)) < 3 {
		return a == b
	}
	if strings.Contains(a, b) || strings.Contains(b, a) {
		return true
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= 2
}

// PathAt names the innermost member or element at a byte offset in a type, as a suffix
// such as ".pools[3].size". It also returns how far into that part the offset is. The path
// stops at a union, since nothing tells which of its members is in use.
func PathAt(t *ctype.Type, offset uint64) (path string, rest uint64) {
	for range maxNesting {
		step, inner, start := partAt(t.Underlying(), offset)
		if inner == nil {
			break
		}
		path, t, offset = path+step, inner, offset-start
	}
	return path, offset
}

func partAt(t *ctype.Type, offset uint64) (step string, part *ctype.Type, start uint64) {
	covers := func(part *ctype.Type, start uint64) bool {
		size, err := part.Sizeof()
		return err == nil && offset >= start && offset-start < size
	}
	if t.Kind == ctype.Array && covers(t, 0) {
		size, _ := t.Elem.Sizeof() // the array has a size, so its elements do
		return fmt.Sprintf("[%d]", offset/size), t.Elem, offset - offset%size
	}
	if t.Kind != ctype.Struct {
		return "", nil, 0
	}
	_ = walk(t, func(s subobject) bool { // what has no definition has no parts to name
		virtual, base := s.place()
		if virtual != nil {
			return false
		}
		for _, f := range s.def.Fields {
			pastBits := f.BitSize != 0 && 8*(offset-base-f.Offset) >= uint64(f.BitOffset)+uint64(f.BitSize)
			if part == nil && f.Name != "" && covers(f.Type, base+f.Offset) && !pastBits {
				step, part, start = "."+f.Name, f.Type, base+f.Offset
			}
		}
		return part == nil
	})
	return step, part, start
}
