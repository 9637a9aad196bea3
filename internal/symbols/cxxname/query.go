package cxxname

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
)

// Query is a name as the user gave it.
type Query struct {
	// Places are the source files and modules that the name is qualified with.
	Places []string
	// Rooted means that the name began with "::".
	Rooted bool
	Path   Path
}

// Match says how well a name matches a Query. Greater is better.
type Match int

// The degrees of Match.
const (
	NoMatch Match = iota
	Suffix        // the query leaves out outer scopes
	Exact
)

// Parse reads a name, which may be quoted whole or in part. It returns two queries when the first part may be a
// scope or a module, as in 'server'::hits.
func Parse(text string) ([]Query, error) {
	var query Query
	text, query.Rooted = strings.CutPrefix(strings.TrimSpace(text), "::")
	pieces := splitOutsideBrackets(text, "::")
	possiblePlace := ""
	for i, piece := range pieces {
		inner, quoted := unquote(piece)
		mayBePlace := quoted && len(query.Path) == 0 && i < len(pieces)-1 && !strings.ContainsAny(inner, ":<(")
		if mayBePlace && strings.ContainsAny(inner, "./-+") {
			query.Places = append(query.Places, inner)
			continue
		}
		if mayBePlace {
			possiblePlace = inner
		}
		if inner == "" {
			return nil, fault.Syntax.Errorf("%q is not a name: a part of it is empty", text)
		}
		query.Path = append(query.Path, split(inner)...)
	}
	query.Path = Tidy(query.Path)
	if len(query.Path) == 0 {
		return nil, fault.Syntax.Errorf("%q is not a name", text)
	}
	if possiblePlace == "" || len(query.Path) == 1 {
		return []Query{query}, nil
	}
	return []Query{query, {Places: append(slices.Clone(query.Places), possiblePlace), Path: query.Path[1:]}}, nil
}

func unquote(text string) (string, bool) {
	if len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1], true
	}
	return text, false
}

// Split turns an unquoted, qualified name into a Path.
func Split(name string) Path { return Tidy(split(name)) }

func split(name string) Path {
	var path Path
	for _, piece := range splitOutsideBrackets(stripImplicit(name), "::") {
		path = append(path, parsePart(piece))
	}
	return path
}

// parsePart reads "name<args>(params) const", where all but the name is optional.
func parsePart(piece string) Part {
	for at := 0; at < len(piece); at += tokenLength(piece[at:]) {
		if at > 0 && piece[at] == '(' {
			end := at + groupLength(piece[at:])
			part := NewPart(strings.TrimSpace(piece[:at]))
			part.Function, part.Params = true, Canonical(piece[at:end])
			if qualifiers := strings.Fields(piece[end:]); len(qualifiers) > 0 {
				part.Params += " " + strings.Join(qualifiers, " ")
			}
			return part
		}
	}
	return NewPart(piece)
}

// Match compares the query's path with a name. What the query leaves out matches anything.
func (q Query) Match(name Path) Match {
	omitted := len(name) - len(q.Path)
	switch {
	case omitted < 0 || !slices.EqualFunc(q.Path, name[omitted:], Part.accepts):
		return NoMatch
	case omitted == 0:
		return Exact
	case q.Rooted:
		return NoMatch
	default:
		return Suffix
	}
}

// Equals reports whether a name is the query's path with nothing left out. It decides
// between f() and f() const, and between a variable and a template of the same name.
func (q Query) Equals(name Path) bool {
	return slices.EqualFunc(q.Path, name, func(a, b Part) bool {
		return a.Name == b.Name && a.Args == b.Args && (!a.Function || a.Params == b.Params)
	})
}

func (p Part) accepts(actual Part) bool {
	switch {
	case p.Name != actual.Name, p.Args != "" && !acceptsArgs(p.Args, actual.Args, 0):
		return false
	case !p.Function:
		return true
	default:
		return actual.Function && (actual.Params == "" || strings.HasPrefix(actual.Params, p.Params))
	}
}

// defaultArgument matches the template arguments that standard containers fill in themselves.
var defaultArgument = regexp.MustCompile(`^std::(allocator|char_traits|less|hash|equal_to|default_delete)<`)

// acceptsArgs compares two canonical argument lists, of which the typed one may leave out
// standard default arguments at any depth.
func acceptsArgs(typed, actual string, depth int) bool {
	if typed == actual {
		return true
	}
	typedItems, actualItems := Items(typed), Items(actual)
	if depth >= maxNesting || len(typedItems) > len(actualItems) || actual == "" {
		return false
	}
	for i, item := range actualItems {
		if i >= len(typedItems) {
			if !defaultArgument.MatchString(item) {
				return false
			}
			continue
		}
		sameToken := func(a, b string) bool { return a == b || a[0] == '<' && b[0] == '<' && acceptsArgs(a, b, depth+1) }
		if !slices.EqualFunc(tokenize(typedItems[i]), tokenize(item), sameToken) {
			return false
		}
	}
	return true
}

var (
	plainPart      = regexp.MustCompile(`^[\pL_][\pL\pN_]*(<[\w:<>, *]*>)?$`)
	unreadableArgs = regexp.MustCompile(`<<|<[ ,*]`)
	// keywords are the words that C or Rust allows as names, and that an expression reads as something else.
	keywords = []string{
		"true", "false", "nullptr", "NULL", "sizeof", "bool", "wchar_t", "operator",
		"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast",
	}
)

// Quote spells a name so that an expression reads it as one name.
func Quote(name string) string {
	needsQuotes := func(part string) bool {
		return !plainPart.MatchString(part) || unreadableArgs.MatchString(part) || slices.Contains(keywords, part)
	}
	if slices.ContainsFunc(splitOutsideBrackets(name, "::"), needsQuotes) {
		return "'" + name + "'"
	}
	return name
}
