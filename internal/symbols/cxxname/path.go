// Package cxxname normalizes the three spellings of a name: the user's, DWARF's and a mangled symbol's. It handles
// C, C++ and Rust.
package cxxname

import (
	"cmp"
	"slices"
	"strings"
)

// Path is a qualified name, outermost scope first. It leaves out the scopes that nobody
// can type: anonymous namespaces, lambdas and closures.
type Path []Part

// Part is one component of a Path.
type Part struct {
	Name string
	// Args and Params are canonical and include their brackets. Empty means not given.
	Args, Params string
	Function     bool
}

// NewPart splits a name as DWARF gives it, such as "Pool<long int>".
func NewPart(name string) Part {
	start := len(operatorName.FindString(name))
	open := strings.IndexByte(name[start:], '<')
	if open < 0 || start+open == 0 || !strings.HasSuffix(name, ">") {
		return Part{Name: name}
	}
	return Part{Name: strings.TrimSpace(name[:start+open]), Args: Canonical(name[start+open:])}
}

// Last returns the unqualified name.
func (p Path) Last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1].Name
}

// InFunction reports whether the path names something declared in a function.
func (p Path) InFunction() bool {
	return len(p) > 1 && slices.ContainsFunc(p[:len(p)-1], func(part Part) bool { return part.Function })
}

// String spells the path without parameter lists: counter::calls.
func (p Path) String() string { return p.spell(false) }

// Full spells the path with the parameter lists that are known: counter(int)::calls.
func (p Path) Full() string { return p.spell(true) }

func (p Path) spell(withParams bool) string {
	var text strings.Builder
	for i, part := range p {
		if i > 0 {
			text.WriteString("::")
		}
		text.WriteString(part.Name + part.Args)
		if withParams {
			text.WriteString(part.Params)
		}
	}
	return text.String()
}

// SameNames reports whether two paths agree once arguments and parameters are ignored.
func (p Path) SameNames(other Path) bool {
	return slices.EqualFunc(p, other, func(a, b Part) bool { return a.Name == b.Name })
}

// Within reports whether other has all of p's names, in order, and ends with the same one.
// A symbol's path is longer than the source name by its inline namespaces.
func (p Path) Within(other Path) bool {
	if p.Last() != other.Last() {
		return false
	}
	found := 0
	for _, part := range other {
		if found < len(p) && p[found].Name == part.Name {
			found++
		}
	}
	return found == len(p)
}

// WithDetailsOf returns p with the template arguments and parameters that a symbol's path
// has for the same parts. A symbol spells them out in full, where DWARF may not.
func (p Path) WithDetailsOf(symbol Path) Path {
	if !p.Within(symbol) {
		return p
	}
	detailed := slices.Clone(p)
	next := len(p) - 1
	for _, part := range slices.Backward(symbol) {
		if next >= 0 && p[next].Name == part.Name {
			detailed[next].Args = cmp.Or(detailed[next].Args, part.Args)
			detailed[next].Params = part.Params
			next--
		}
	}
	return detailed
}

// Tidy drops the scopes that nobody can type from a path that has them all.
func Tidy(raw Path) Path {
	var path Path
	afterUnnamed := false
	for i, part := range raw {
		unnamed := isUnnamed(part.Name)
		callsLambda := afterUnnamed && part.Name == "operator()" && i < len(raw)-1
		holdsRustValue := afterUnnamed && i == len(raw)-1 && slices.Contains(rustStorageNames, part.Name)
		if !unnamed && !callsLambda && !holdsRustValue {
			path = append(path, part)
		}
		afterUnnamed = unnamed
	}
	return path
}

// rustStorageNames are what thread_local! has called the static that it hides in a closure.
var rustStorageNames = []string{"__RUST_STD_INTERNAL_VAL", "VAL", "__KEY"}

var unnamedPrefixes = []string{"{", "<lambda", "(", "$_", "._"}

func isUnnamed(name string) bool {
	return name == "" || slices.ContainsFunc(unnamedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
