package value

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// intrinsicView presents the types that have no raw form: arrays with a shape, and Fortran's strings and pointers.
// It returns nil for any other.
func (v Value) intrinsicView() View {
	switch t := v.Type.Underlying(); {
	case t.Kind == ctype.Shaped:
		return v.shapedView()
	case t.Kind == ctype.String && v.held != nil && v.held.err != nil:
		return Damaged{Err: v.held.err}
	case t.Kind == ctype.String && t.Len == ctype.UnknownLen:
		return Damaged{Err: fault.OptimizedOut.Errorf("the string's length is not known here")}
	case t.Kind == ctype.String:
		return TextFrom(v.Part(t.Elem, 0), t.Len)
	case t.Kind == ctype.Pointer && t.Fortran && holdsData(t.Elem.Underlying()):
		return v.targetView()
	default:
		return nil
	}
}

// holdsData is false for what type(c_ptr), a procedure pointer and a class's table of methods point to.
func holdsData(t *ctype.Type) bool {
	return t.Kind != ctype.Void && t.Kind != ctype.Function && !strings.Contains(t.Name, "__vtype_")
}

// targetView makes a pointer or an allocatable scalar stand for its target, as it does in Fortran.
// DWARF does not tell the two apart.
func (v Value) targetView() View {
	target, err := v.Deref()
	switch {
	case err != nil:
		return Damaged{Err: err}
	case target.held == nullTarget:
		return absentView("not allocated or associated")
	default:
		return Wrapper{Held: target, PointerLike: true}
	}
}

// WithStringLength returns a deferred-length string, given the hidden variable or component that holds its length.
func (v Value) WithStringLength(length Value) Value {
	if n, err := length.Int(); err == nil {
		v.Type = v.Type.WithStringLength(n)
	}
	return v
}
