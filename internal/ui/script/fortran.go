package script

import (
	"go.starlark.net/starlark"

	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
)

// withOwnBounds returns the view of an array that is indexed by its declared subscripts, as Fortran's are.
func withOwnBounds(v value.Value) (value.Sequence, bool) {
	_, view, _ := v.Unwrap() // indexing reports the error
	sequence, _ := view.(value.Sequence)
	return sequence, sequence.Array != nil
}

// subscripts is a[i] or a[i, j] for such an array.
func (e *engine) subscripts(v value.Value, key starlark.Value) (value.Value, error) {
	keys, isTuple := key.(starlark.Tuple)
	if !isTuple {
		keys = starlark.Tuple{key}
	}
	var subscripts []value.Value
	for _, key := range keys {
		subscript, err := e.valueOf(v.Env(), key, 0)
		if err != nil {
			return v, err
		}
		subscripts = append(subscripts, subscript)
	}
	return expr.Subscripts(v, subscripts)
}
