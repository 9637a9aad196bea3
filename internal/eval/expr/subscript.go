package expr

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// triplet is Fortran's low:high:step among the subscripts of an array. Any part may be nil.
type triplet struct {
	low, high, step node
	// rooted means that the text is like ::name, which is also a name in C++.
	rooted bool
}

func (n triplet) eval(e *evaluator) (value.Value, error) {
	if n.rooted {
		return e.eval(n.step)
	}
	return value.Value{}, fault.Syntax.Errorf("a range in parentheses applies only to a Fortran array or string")
}

// argument parses an argument of a call, which may turn out to be a subscript.
func (p *parser) argument() node {
	var n triplet
	if p.peek().is("::") && p.at(p.next+1).kind != numberToken && !p.at(p.next+1).is("-", "(") {
		return triplet{step: p.expression(), rooted: true}
	}
	if !p.peek().is(":", "::") {
		n.low = p.expression()
	}
	if p.accept("::") {
		n.step = p.expression()
		return n
	}
	if !p.accept(":") {
		return n.low
	}
	if !p.peek().is(":", ",", ")") {
		n.high = p.expression()
	}
	if p.accept(":") {
		n.step = p.expression()
	}
	return n
}

// Subscripts is v(i, j, ...), for an array that has its own bounds.
func Subscripts(v value.Value, subscripts []value.Value) (value.Value, error) {
	var nodes []node
	for _, subscript := range subscripts {
		nodes = append(nodes, constant(subscript))
	}
	return evaluatorFor(v).subscripts(v, nodes)
}

// hasOwnBounds reports whether positions from 0 would name the wrong parts of a value.
func hasOwnBounds(v value.Value) bool { return v.Kind() == ctype.Shaped || v.Kind() == ctype.String }

func errBrackets(v value.Value) error {
	return fault.Syntax.Errorf("%s has its own bounds and order; use parentheses, as in a(2,3), a(:,1) or s(2:4)", v.Type)
}

// bracketed is a[i] for an array with its own bounds. With more dimensions, their order would be a guess.
func (e *evaluator) bracketed(v value.Value, view value.View, subscript node) (value.Value, error) {
	if sequence, _ := view.(value.Sequence); sequence.Array == nil || len(sequence.Array.Extents) > 1 {
		return v, errBrackets(v)
	}
	return e.subscripts(v, []node{subscript})
}

// subscripts selects an element or a section of an array, or a part of a string.
func (e *evaluator) subscripts(v value.Value, subscripts []node) (value.Value, error) {
	if e.typesOnly {
		return v, errNeedsTarget
	}
	v, view, err := e.unwrap(v)
	if err != nil {
		return v, err
	}
	if text, ok := view.(value.Text); ok && text.First != nil {
		return e.substring(v, text, subscripts)
	}
	sequence, _ := view.(value.Sequence)
	if sequence.Array == nil {
		_, err := v.Type.Sizeof() // the reason of a type that cannot be decoded
		return v, cmp.Or(err, fault.Syntax.Errorf("%s cannot have subscripts", v.Type))
	}
	if rank := len(sequence.Array.Extents); rank != len(subscripts) {
		return v, fault.Syntax.Errorf("%s needs %d subscripts, not %d", v.Type, rank, len(subscripts))
	}
	var start int64
	var kept []value.Extent
	for i, extent := range sequence.Array.Extents {
		offset, part, err := e.selection(extent, subscripts[i])
		if err != nil {
			return v, err
		}
		start += offset
		if part != nil {
			kept = append(kept, *part)
		}
	}
	return sequence.Array.Section(start, kept), nil
}

// selection applies one subscript. It returns the offset of the first element selected, and what a range leaves
// of the dimension. A bare colon keeps the bounds; any other range counts from 1.
func (e *evaluator) selection(x value.Extent, subscript node) (int64, *value.Extent, error) {
	n, isRange := subscript.(triplet)
	switch {
	case !isRange:
		i, err := e.position(subscript)
		offset, rangeErr := x.Offset(i)
		return offset, nil, cmp.Or(err, rangeErr)
	case n.high == nil && x.Len == ctype.UnknownLen:
		return 0, nil, ctype.ErrNoBound
	case n.low == nil && n.high == nil && n.step == nil:
		return 0, &x, nil
	}
	low, lowErr := e.positionOr(n.low, x.Lower)
	high, highErr := e.positionOr(n.high, x.Upper())
	step, stepErr := e.positionOr(n.step, 1)
	switch err := cmp.Or(lowErr, highErr, stepErr); {
	case err != nil:
		return 0, nil, err
	case step == 0:
		return 0, nil, fault.Failed.Errorf("the step of a range cannot be 0")
	case step > 0 && high < low || step < 0 && high > low:
		return 0, &value.Extent{Lower: 1}, nil
	case (high-low < 0) != (high < low):
		return 0, nil, fault.Failed.Errorf("the range %d:%d is too long", low, high)
	}
	steps := (high - low) / step
	offset, lowErr := x.Offset(low)
	_, highErr = x.Offset(low + steps*step)
	return offset, &value.Extent{Lower: 1, Len: steps + 1, Stride: x.Stride * step}, cmp.Or(lowErr, highErr)
}

func (e *evaluator) positionOr(n node, omitted int64) (int64, error) {
	if n == nil {
		return omitted, nil
	}
	return e.position(n)
}

func (e *evaluator) substring(v value.Value, text value.Text, subscripts []node) (value.Value, error) {
	if len(subscripts) == 1 {
		if n, ok := subscripts[0].(triplet); ok && n.step == nil {
			offset, part, err := e.selection(value.Extent{Lower: 1, Len: text.Len, Stride: int64(text.Width)}, n)
			if err != nil {
				return v, err
			}
			return v.Part(v.Type.WithStringLength(part.Len), uint64(offset)), nil
		}
	}
	return v, fault.Syntax.Errorf("a substring needs one range, as in s(2:4)")
}
