package printers

import (
	"errors"
	"regexp"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/eval/value"
)

// Present is a user's printer. A nil view leaves the value to other printers.
type Present func(value.Value) (value.View, error)

// Custom returns a user's printer for the types that match a pattern. The pattern is the name of a type or of
// a template, in which * stands for any text.
func Custom(pattern string, present Present, mon *monitor.Monitor) (value.Printer, error) {
	wildcards := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	names, err := regexp.Compile("^" + wildcards + "$")
	if pattern == "" || err != nil {
		return nil, fault.Syntax.Errorf("%q is not the name of a type", pattern)
	}
	p := &custom{monitor: mon, pattern: pattern, names: names, present: present, matched: map[string]bool{}}
	return p.view, nil
}

type custom struct {
	monitor *monitor.Monitor
	pattern string
	names   *regexp.Regexp
	present Present
	matched map[string]bool
	// busy lets a printer look at its own value without endless recursion.
	busy bool
}

func (p *custom) view(v value.Value) (value.View, bool) {
	if p.busy || !p.matches(v.Type) {
		return nil, false
	}
	p.busy = true
	defer func() { p.busy = false }()
	view, err := p.present(v)
	switch {
	case errors.Is(err, fault.NoSymbol):
		p.monitor.Warnf("the printer for %s does not know this layout, so raw fields are shown: %v", p.pattern, err)
		return nil, false
	case err != nil:
		return value.Sequence{Len: ctype.UnknownLen, All: value.Failing[value.Value](err)}, true
	default:
		return view, view != nil
	}
}

// matches tries the type's own name, and those of the types that it is an alias of.
func (p *custom) matches(t *ctype.Type) bool {
	for ; t.Kind == ctype.Typedef || t.Kind == ctype.Qualified; t = t.Elem {
		if t.Kind == ctype.Typedef && p.matchesName(t.Name) {
			return true
		}
	}
	return t.Name != "" && p.matchesName(t.Name)
}

func (p *custom) matchesName(name string) bool {
	matched, known := p.matched[name]
	if !known {
		matched = p.names.MatchString(name) || p.names.MatchString(withoutArguments(name))
		p.matched[name] = matched
	}
	return matched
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
