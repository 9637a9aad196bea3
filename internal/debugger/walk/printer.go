package walk

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/value"
)

// Present is a user's printer. A nil view leaves the value to other printers.
type Present func(value.Value) (value.View, error)

// DefinePrinter puts a printer before all others. The pattern is the name of a type or of
// a template, in which * stands for any text.
func DefinePrinter(s *session.Session, pattern string, present Present) error {
	wildcards := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	names, err := regexp.Compile("^" + wildcards + "$")
	if pattern == "" || err != nil {
		return fault.Syntax.Errorf("%q is not the name of a type", pattern)
	}
	p := &printer{session: s, pattern: pattern, names: names, present: present, fits: map[string]bool{}}
	s.Printers = slices.Concat([]value.Printer{p.view}, s.Printers)
	return nil
}

type printer struct {
	session *session.Session
	pattern string
	names   *regexp.Regexp
	present Present
	fits    map[string]bool
	// busy lets a printer look at its own value without calling itself for ever.
	busy bool
}

func (p *printer) view(v value.Value) (value.View, bool) {
	if p.busy || !p.matches(v.Type) {
		return nil, false
	}
	p.busy = true
	defer func() { p.busy = false }()
	view, err := p.present(v)
	switch {
	case errors.Is(err, fault.NoSymbol):
		p.session.Monitor.Warnf("the printer for %s does not know this layout, so raw fields are shown: %v", p.pattern, err)
		return nil, false
	case err != nil:
		return value.Sequence{Len: ctype.UnknownLen, All: failing[value.Value](err)}, true
	default:
		return view, view != nil
	}
}

// Failure returns the error of a view that is all error, as that of a printer that failed.
func Failure(view value.View) error {
	if sequence, ok := view.(value.Sequence); ok && sequence.Len == ctype.UnknownLen {
		for _, err := range sequence.All {
			return err
		}
	}
	return nil
}

// matches tries the type's own name, and those of the types that it is an alias of.
func (p *printer) matches(t *ctype.Type) bool {
	for ; t.Kind == ctype.Typedef || t.Kind == ctype.Qualified; t = t.Elem {
		if t.Kind == ctype.Typedef && p.matchesName(t.Name) {
			return true
		}
	}
	return t.Name != "" && p.matchesName(t.Name)
}

func (p *printer) matchesName(name string) bool {
	fits, known := p.fits[name]
	if !known {
		fits = p.names.MatchString(name) || p.names.MatchString(withoutArguments(name))
		p.fits[name] = fits
	}
	return fits
}

// withoutArguments turns "a<b<c>>::d<e>" into "a::d".
func withoutArguments(name string) string {
	var bare strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == '<':
			depth++
		case r == '>':
			depth--
		case depth == 0:
			bare.WriteRune(r)
		}
	}
	return bare.String()
}

// ViewOf returns the view in which a printer's value stands for another value.
func ViewOf(other value.Value) value.View {
	if view := other.View(); view != nil {
		return view
	}
	if other.Kind() == ctype.Pointer && !value.IsText(other.Type) {
		return value.SmartPointer{Pointer: other}
	}
	return value.Wrapper{Held: other}
}

// Made returns a value that a user put together, such as a list, under the name of its sort.
func Made(env *value.Env, sort string, view value.View) value.Value {
	return value.FromView(env, &ctype.Type{Kind: ctype.Typedef, Name: sort, Elem: &ctype.Type{}}, view)
}
