package dietype

import (
	"debug/dwarf"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// gcc calls every lambda of a function "f()::<lambda()>", and clang "(lambda at /src/app.cc:12:9)" in every instance
// of a template. Both leave the lambda's own class unnamed. Here each gets one name, such as "lambda at app.cc:12".

var clangLambda = regexp.MustCompile(`\(lambda at (?:[^:]*/)?([^/:]*:\d+):\d+\)`)

// MentionsLambda reports whether a name, as a compiler spells it, has a lambda in it.
func MentionsLambda(name string) bool {
	return strings.Contains(name, "<lambda(") || strings.Contains(name, "(lambda at ")
}

// FunctionName returns a function's qualified name, with lambdas spelled as they are in types.
func (l *Loader) FunctionName(function *die.Entry) (string, error) {
	r, err := l.start(function)
	if err != nil {
		return "", err
	}
	declaration, err := function.Declaration()
	if err != nil {
		return "", err
	}
	return r.qualifiedName(declaration)
}

// isClosure reports whether an entry is the class of a lambda.
func isClosure(e *die.Entry) (found bool, err error) {
	if e.Tag != dwarf.TagStructType && e.Tag != dwarf.TagClassType || e.Unit.Language.IsC() || e.Unit.Language.IsRust() {
		return false, nil
	}
	if name, err := e.Name(); len(name) > 0 || err != nil {
		return strings.HasPrefix(string(name), "<lambda("), err
	}
	err = eachChild(e, func(child *die.Entry) error {
		if child.Tag == dwarf.TagSubprogram {
			name := child.String(dwarf.AttrName)
			found = found || strings.HasSuffix(name, "<lambda>") ||
				strings.HasPrefix(name, "operator()") && (e.Tag == dwarf.TagClassType || child.Flag(dwarf.AttrArtificial))
		}
		return child.Err()
	})
	return found, err
}

// className returns the name of a struct, union or enum, which is empty if it has none.
func (r reader) className(e *die.Entry) (string, error) {
	closure, err := isClosure(e)
	if err != nil {
		return "", err
	}
	line, _ := e.Uint(dwarf.AttrDeclLine)
	if !closure || line == 0 {
		return r.qualifiedName(e)
	}
	name := fmt.Sprintf("%s%s:%d", ctype.LambdaPrefix, path.Base(e.DeclFile()), line)
	before, err := closuresBefore(e, line)
	if err != nil {
		return "", err
	}
	if before > 0 {
		name += fmt.Sprintf("#%d", before+1)
	}
	// Each instance of a template has its own lambdas.
	scope, err := r.withinScope(e, "")
	if strings.Contains(scope, "<") && strings.Contains(scope, ">") {
		name += " in " + scope
	}
	return name, err
}

// closuresBefore counts the lambdas that come before one on its line. clang gives no column.
func closuresBefore(closure *die.Entry, line uint64) (count int, err error) {
	parent, err := closure.Parent()
	if parent == nil || parent.Tag != dwarf.TagSubprogram && parent.Tag != dwarf.TagLexDwarfBlock {
		return 0, err
	}
	column, _ := closure.Uint(dwarf.AttrDeclColumn)
	err = eachChild(parent, func(sibling *die.Entry) error {
		itsLine, _ := sibling.Uint(dwarf.AttrDeclLine)
		itsColumn, _ := sibling.Uint(dwarf.AttrDeclColumn)
		if itsLine != line || itsColumn > column || itsColumn == column && sibling.Ref >= closure.Ref {
			return nil
		}
		is, err := isClosure(sibling)
		if is {
			count++
		}
		return err
	})
	return count, err
}

// respellLambdas names the lambdas among the arguments of a template's instance.
func (r reader) respellLambdas(e *die.Entry, name string) (string, error) {
	template, items := splitInstance(name)
	if items == nil {
		return name, nil
	}
	respelled := slices.Clone(items)
	for i, item := range items {
		if !MentionsLambda(item) {
			continue
		}
		parameter, err := parameterFor(e, items, i, 0)
		if err != nil {
			return "", err
		}
		respelled[i] = clangLambda.ReplaceAllString(item, ctype.LambdaPrefix+"$1")
		if parameter == nil || parameter.Tag != dwarf.TagTemplateTypeParameter {
			continue
		}
		t, err := r.follow(parameter, dwarf.AttrType)
		if err != nil {
			return "", err
		}
		if spelled := t.WithoutAliases().String(); strings.Contains(spelled, ctype.LambdaPrefix) {
			respelled[i] = spelled
		}
	}
	return template + "<" + strings.Join(respelled, ", ") + ">", nil
}

// parameterFor returns the entry of the i'th of an instance's arguments, or nil. gcc leaves them out of some
// classes, such as std::tuple, and then a base may have the same argument.
func parameterFor(e *die.Entry, items []string, i, depth int) (*die.Entry, error) {
	const maxBases = 16
	var parameters, bases []*die.Entry
	collect := func(child *die.Entry) error {
		switch child.Tag {
		case dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter, die.TagGNUTemplateTemplateParameter:
			parameters = append(parameters, child)
		case dwarf.TagInheritance:
			bases = append(bases, child)
		}
		return nil
	}
	err := eachChild(e, func(child *die.Entry) error {
		if child.Tag == die.TagGNUTemplateParameterPack {
			return eachChild(child, collect)
		}
		return collect(child)
	})
	switch {
	case err != nil:
		return nil, err
	case len(parameters) == len(items):
		return parameters[i], nil
	case depth == maxBases || slices.Index(items, items[i]) != i || slices.Contains(items[i+1:], items[i]):
		return nil, nil
	}
	for _, inheritance := range bases {
		base, err := inheritance.Follow(dwarf.AttrType)
		if base == nil {
			return nil, err
		}
		_, inherited := splitInstance(base.String(dwarf.AttrName))
		if at := slices.Index(inherited, items[i]); at >= 0 {
			return parameterFor(base, inherited, at, depth+1)
		}
	}
	return nil, nil
}

// splitInstance splits "pair<A, B<C, D> >" into the template and its arguments. It gives none for any other name.
func splitInstance(name string) (template string, items []string) {
	template, rest, _ := strings.Cut(name, "<")
	depth, start := 0, 0
	for i := range len(rest) {
		switch c := rest[i]; {
		case c == '<' || c == '(':
			depth++
		case depth == 0 && (c == ',' || c == '>'):
			items, start = append(items, strings.TrimSpace(rest[start:i])), i+1
			if c == '>' && start < len(rest) {
				return name, nil
			}
		case c == '>' || c == ')':
			depth--
		}
	}
	if template == "" || start != len(rest) || !strings.HasSuffix(rest, ">") {
		return name, nil
	}
	return template, items
}
