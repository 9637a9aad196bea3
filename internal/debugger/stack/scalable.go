package stack

import (
	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

// scaled returns t with the length that its scalable vectors have in this frame, or t itself if it has none.
func (r reader) scaled(t *ctype.Type) (*ctype.Type, error) {
	switch {
	case t.Scalable != nil:
		return r.scaledVector(t)
	case t.Kind == ctype.Struct && t.Size == 0 && !t.Declared:
		return r.scaledTuple(t)
	case t.Elem == nil || t.Kind == ctype.Function:
		return t, nil
	}
	inner, err := r.scaled(t.Elem)
	if err != nil || inner == t.Elem {
		return t, err
	}
	outer := *t
	outer.Elem = inner
	return &outer, nil
}

// scaledVector presents a predicate, which has one bit for each byte of a vector, as bytes.
func (r reader) scaledVector(t *ctype.Type) (*ctype.Type, error) {
	const mostElements = 4 * machine.MaxVectorLength // clang describes a tuple as one vector
	context := dwarfeval.Context{Register: r.register}
	last, err := context.Value(t.Scalable.UpperBound)
	switch {
	case err != nil:
		return nil, err
	case last >= mostElements:
		return nil, fault.Unsupported.Errorf("the debug information gives a scalable vector %d elements", last+1)
	case t.Scalable.Bits:
		return ctype.ArrayOf(&ctype.Type{Kind: ctype.Int, Name: "uint8_t", Size: 1}, int64(last+1)/8), nil
	}
	return ctype.ArrayOf(t.Elem, int64(last+1)), nil
}

// scaledTuple handles gcc's tuples, which are structs with one array of vectors.
func (r reader) scaledTuple(t *ctype.Type) (*ctype.Type, error) {
	definition, _ := t.Definition() // if that fails, reading the value says why
	if definition == nil || len(definition.Fields) != 1 {
		return t, nil
	}
	field := definition.Fields[0]
	if field.Type.Kind != ctype.Array || field.Type.Elem.Underlying().Scalable == nil {
		return t, nil
	}
	vectors, err := r.scaled(field.Type)
	if err != nil {
		return nil, err
	}
	return &ctype.Type{Kind: ctype.Typedef, Name: t.Name, Elem: vectors}, nil
}
