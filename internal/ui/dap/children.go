package dap

import (
	"iter"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxWalk bounds the links that are followed to reach a page of a list or map.
const maxWalk = 10_000_000

// An item is one row in the editor's tree of variables.
type item struct {
	name  string
	path  string // an expression for it, or "" if there is none
	value value.Value
	err   error // in place of the value

	listed *program.Listed // set for a whole thread-local
	hex    bool
	base   bool // a base class, under an object that is shown whole already
}

// extend returns the path of a part of the item.
func (it item) extend(step string) string {
	if it.path == "" {
		return ""
	}
	return it.path + step
}

// children are the rows under an item. Nothing is read until they are iterated over.
type children struct {
	from func(start int) iter.Seq[item]
	// indexed is the number of elements of a container, if that is known.
	indexed int64
	// byPosition means that the names are "[0]", "[1]" and so on.
	byPosition bool
}

func named(list func() []item) *children {
	return &children{from: func(start int) iter.Seq[item] {
		items := list()
		return slices.Values(items[min(start, len(items)):])
	}}
}

// childrenOf returns nil for an item that cannot be expanded.
func childrenOf(it item) *children {
	v, view, err := unwrap(it.value)
	if it.base {
		v, view, err = it.value.Unwrap()
	}
	if err != nil {
		return nil
	}
	if smart, ok := view.(value.SmartPointer); ok {
		return pointee(it, smart.Pointer)
	}
	if view == nil && v.Kind() == ctype.Pointer && !value.IsText(v.Type.Underlying()) {
		return pointee(it, v)
	}
	return contents(it, ".", v, view)
}

// unwrap finds what print shows of a value: the whole object, inside any wrappers.
func unwrap(v value.Value) (value.Value, value.View, error) {
	if whole, err := v.Dynamic(); err == nil && value.IsRecord(whole.Type) {
		v = whole
	}
	return v.Unwrap()
}

// pointee shows a struct's members directly under a pointer to it, and anything else as one row.
func pointee(it item, pointer value.Value) *children {
	target, err := pointer.Deref()
	if addr, inMemory := target.Address(); err != nil || inMemory && addr == 0 || target.Kind() == ctype.Void || target.Kind() == ctype.Function {
		return nil
	}
	if v, view, err := unwrap(target); err == nil && view == nil && value.IsRecord(v.Type) {
		return contents(it, "->", v, nil)
	}
	row := item{name: "*", value: target}
	if it.path != "" {
		row.path = "(*" + it.path + ")"
	}
	return named(func() []item { return []item{row} })
}

func contents(it item, separator string, v value.Value, view value.View) *children {
	switch view := view.(type) {
	case value.Sequence:
		return elements(it, view)
	case value.Map:
		return entries(it, view)
	case value.Record:
		return members(it, separator, view.Fields)
	case nil:
		if u := v.Type.Underlying(); u.Kind == ctype.Array && u.Len != ctype.UnknownLen {
			return elements(it, value.SequenceFrom(v.Part(u.Elem, 0), u.Len))
		} else if value.IsRecord(u) {
			fields, _ := render.Fields(v) // the item's own text has the error
			return members(it, separator, fields)
		}
	}
	return nil
}

func members(parent item, separator string, fields []value.Member) *children {
	if len(fields) == 0 {
		return nil
	}
	return named(func() (items []item) {
		seen := map[string]bool{}
		for i, field := range fields {
			it := item{name: field.Name, value: field.Value, base: field.Base}
			if seen[field.Name] {
				it.name = numbered(field.Name, i)
			} else if reaches(parent.value, field) {
				it.path = parent.extend(separator + field.Name)
			}
			seen[field.Name], items = true, append(items, it)
		}
		return items
	})
}

// reaches reports whether an expression finds a member by its name, which another may hide.
func reaches(parent value.Value, field value.Member) bool {
	found, err := expr.Member(parent, field.Name)
	if err != nil || field.Base {
		return false
	}
	have, _ := found.Address()
	want, _ := field.Value.Address()
	return have == want
}

func elements(parent item, sequence value.Sequence) *children {
	if sequence.Len == 0 {
		return nil
	}
	row := func(i int, v value.Value, err error) item {
		name := sequence.Step(int64(i))
		return item{name: name, path: parent.extend(name), value: v, err: err}
	}
	return &children{indexed: max(sequence.Len, 0), byPosition: sequence.Array == nil, from: func(start int) iter.Seq[item] {
		if sequence.At == nil || sequence.Len == ctype.UnknownLen {
			return walk(parent, sequence.All, start, row)
		}
		return func(yield func(item) bool) {
			for i := start; int64(i) < sequence.Len; i++ {
				if v, err := sequence.At(int64(i)); !yield(row(i, v, err)) {
					return
				}
			}
		}
	}}
}

func entries(parent item, m value.Map) *children {
	if m.Len == 0 {
		return nil
	}
	return &children{indexed: max(m.Len, 0), from: func(start int) iter.Seq[item] {
		// Equal keys are adjacent, so the walk starts one entry early to notice a repeated one.
		var previous string
		rows := walk(parent, m.All, max(start-1, 0), func(i int, entry value.Entry, err error) item {
			var key *render.Node
			if err == nil {
				key, err = render.Snapshot(entry.Key, summaryLimits())
			}
			if err != nil {
				return item{name: numbered("?", i), err: err}
			}
			name := "[" + key.Text() + "]"
			it := item{name: name, value: entry.Value}
			if name == previous || len(key.Cuts()) > 0 {
				it.name = numbered(name, i)
			} else if key.Kind == render.Number || key.Kind == render.String {
				it.path = parent.extend(name)
			}
			previous = name
			return it
		})
		return func(yield func(item) bool) {
			early := start > 0
			for it := range rows {
				if (!early || it.err != nil) && !yield(it) {
					return
				}
				early = false
			}
		}
	}}
}

// walk yields the rows of a linked container from a position on. An error before it is a row too.
func walk[T any](parent item, all iter.Seq2[T, error], start int, row func(int, T, error) item) iter.Seq[item] {
	return func(yield func(item) bool) {
		if start > maxWalk {
			yield(failure(fault.Unsupported.Errorf("tlv follows no more than %d links of a container", maxWalk)))
			return
		}
		i := 0
		for element, err := range all {
			if err == nil {
				err = parent.value.Env().Interrupted()
			}
			if (i >= start || err != nil) && !yield(row(i, element, err)) || err != nil {
				return
			}
			i++
		}
	}
}
