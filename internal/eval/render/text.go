package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Escape makes text from a target safe for a terminal. It writes control characters, bidi
// controls and invalid UTF-8 as escapes.
func Escape(s string) string { return escape(s, strconv.IsPrint) }

func escape(s string, keep func(rune) bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !keep(r) }) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if keep(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return out.String()
}

// Text writes the value on one line, without its type.
func (n *Node) Text() string {
	var out strings.Builder
	n.writeLine(&out)
	return out.String()
}

// TextWithClass is like Text, but starts with the class of an object that is not of its declared type.
func (n *Node) TextWithClass() string { return n.class() + n.Text() }

func (n *Node) class() string {
	if n.DynamicType == "" || !n.composite() || slices.Contains(n.cases, Escape(cxxname.Short(n.DynamicType))) {
		return "" // a pointer's label has it, or the name of a case
	}
	return Escape(cxxname.Short(n.DynamicType)) + " "
}

// caseBrackets returns what goes around the value to name its wrappers' cases, as in Some(None).
func (n *Node) caseBrackets() (opening, closing string) {
	for _, name := range n.cases {
		opening, closing = opening+name+"(", closing+")"
	}
	return opening, closing
}

func (n *Node) writeLine(out *strings.Builder) {
	opening, closing := n.caseBrackets()
	out.WriteString(opening)
	n.writeContents(out)
	out.WriteString(closing)
}

func (n *Node) writeContents(out *strings.Builder) {
	switch {
	case n.Kind == Error:
		fmt.Fprintf(out, "<%s: %s>", fault.CodeOf(n.Err), Escape(n.Err.Error()))
	case n.Kind == String:
		out.WriteString(n.label + strconv.Quote(n.Literal) + n.cutMark())
	case !n.composite():
		out.WriteString(n.label)
	default:
		opening, closing := n.brackets()
		out.WriteString(opening)
		for i, child := range n.Children {
			if i > 0 {
				out.WriteString(", ")
			}
			out.WriteString(n.heading(child))
			child.writeLine(out)
		}
		if n.Truncated && len(n.Children) > 0 {
			out.WriteString(", ")
		}
		out.WriteString(n.cutMark() + closing)
	}
}

func (n *Node) brackets() (opening, closing string) {
	variant := Escape(n.Variant)
	switch {
	case n.Kind == List:
		return "[", "]"
	case n.positional:
		return variant + "(", ")"
	case variant == "":
		return "{", "}"
	case n.Len == 0:
		return variant, ""
	default:
		return variant + " {", "}"
	}
}

// heading is what comes before a child's value.
func (n *Node) heading(child *Node) string {
	switch {
	case child.Key != nil:
		return child.Key.Text() + ": " + child.class()
	case child.Name != "" && !n.positional:
		return Escape(child.Name) + ": " + child.class()
	default:
		return child.class()
	}
}

func (n *Node) cutMark() string {
	switch {
	case !n.Truncated:
		return ""
	case n.Len == ctype.UnknownLen || n.Len <= n.shown() || n.Kind == Struct && n.shown() == 0:
		return "..."
	default:
		return fmt.Sprintf("...+%d more", n.Len-n.shown())
	}
}

// Indented is like Text, but spreads over several lines the value's own members, and those within that are wider than width.
func (n *Node) Indented(width int) string {
	var out strings.Builder
	n.writeIndented(&out, "", width, width)
	return out.String()
}

func (n *Node) writeIndented(out *strings.Builder, indent string, column, width int) {
	line := n.Text()
	if len(n.Children) == 0 || column+utf8.RuneCountInString(line) <= width {
		out.WriteString(line)
		return
	}
	opening, closing := n.brackets()
	caseOpening, caseClosing := n.caseBrackets()
	opening, closing = caseOpening+opening, closing+caseClosing
	inner := indent + "  "
	out.WriteString(opening)
	if n.Kind == List && !slices.ContainsFunc(n.Children, (*Node).composite) {
		n.writeFilled(out, inner, width)
	} else {
		for _, child := range n.Children {
			heading := inner + n.heading(child)
			out.WriteString("\n" + heading)
			child.writeIndented(out, inner, utf8.RuneCountInString(heading)+len(","), width)
			out.WriteString(",")
		}
	}
	if n.Truncated {
		out.WriteString("\n" + inner + n.cutMark())
	}
	out.WriteString("\n" + indent + closing)
}

// writeFilled writes as many scalars on each line as fit.
func (n *Node) writeFilled(out *strings.Builder, indent string, width int) {
	column := width
	for _, child := range n.Children {
		item := child.Text() + ","
		size := utf8.RuneCountInString(item)
		column += 1 + size
		if column > width {
			out.WriteString("\n" + indent + item)
			column = len(indent) + size
		} else {
			out.WriteString(" " + item)
		}
	}
}
