package ctype

import (
	"fmt"
	"strings"
)

// String formats the type as a C++ cast would.
func (t *Type) String() string { return t.Declare("") }

// Declare formats the declaration of a variable of this type. C writes declarators
// inside out, so each level wraps the text and hands it to its element.
func (t *Type) Declare(inner string) string {
	if t.Name != "" && t.Kind != Qualified {
		return join(t.Name, inner)
	}
	switch t.Kind {
	case Pointer:
		return t.Elem.declareIndirect("*" + inner)
	case Reference:
		if t.RValue {
			return t.Elem.declareIndirect("&&" + inner)
		}
		return t.Elem.declareIndirect("&" + inner)
	case MemberPointer:
		return t.Elem.declareIndirect(t.Class.String() + "::*" + inner)
	case Array:
		return t.declareArray(inner)
	case Shaped:
		return join(t.shapedName(), inner)
	case String:
		return join(t.stringName(), inner)
	case Function:
		return t.Elem.Declare(inner + "(" + t.parameters() + ")")
	case Qualified:
		if t.Elem.Kind == Pointer || t.Elem.Kind == MemberPointer {
			return t.Elem.Declare(join(t.Name, inner))
		}
		// gcc qualifies both an array and its elements.
		return t.Name + " " + strings.TrimPrefix(t.Elem.Declare(inner), t.Name+" ")
	case Struct:
		return join("struct {...}", inner)
	case Union:
		return join("union {...}", inner)
	case Enum:
		return join("enum {...}", inner)
	default:
		return join("void", inner)
	}
}

func (t *Type) declareIndirect(inner string) string {
	bare := t
	for bare.Kind == Qualified {
		bare = bare.Elem
	}
	if bare.Name == "" && (bare.Kind == Array || bare.Kind == Function) {
		inner = "(" + inner + ")"
	}
	return t.Declare(inner)
}

func (t *Type) declareArray(inner string) string {
	switch {
	case t.Rust:
		return join(fmt.Sprintf("[%s; %d]", t.Elem, t.Len), inner)
	case t.Len == UnknownLen:
		return t.Elem.Declare(inner + "[]")
	default:
		return t.Elem.Declare(fmt.Sprintf("%s[%d]", inner, t.Len))
	}
}

func (t *Type) parameters() string {
	var names []string
	for _, param := range t.Params {
		names = append(names, param.String())
	}
	if t.Variadic {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

func join(left, right string) string {
	if right == "" || right[0] == '[' {
		return left + right
	}
	return left + " " + right
}
