package dietype

import (
	"debug/dwarf"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// maxName bounds a qualified name. Template-heavy code reaches hundreds of kilobytes.
const maxName = 1 << 22

// IsTransparent reports whether e is a namespace that names leave out: an anonymous or inline one.
// dwz's partial units and gcc's type units do not mark inline namespaces, so in those only the
// standard libraries' are recognized.
func IsTransparent(e *die.Entry) (bool, error) {
	if e.Tag != dwarf.TagNamespace {
		return false, nil
	}
	name, err := e.Name()
	switch string(name) {
	case "", "__1", "__2", "__ndk1", "__cxx11", "_V2":
		return err == nil, err
	default:
		return e.Flag(dwarf.AttrExportSymbols), nil
	}
}

// qualifiedName prefixes e's name with those of the enclosing namespaces, classes and functions,
// leaving out anonymous and inline namespaces. It is empty if e has no name.
func (r reader) qualifiedName(e *die.Entry) (string, error) {
	name, err := r.ownName(e)
	if name == "" || err != nil {
		return "", err
	}
	return r.withinScope(e, name)
}

// withinScope puts the name of e's scope before name. Either may be empty.
func (r reader) withinScope(e *die.Entry, name string) (string, error) {
	declaration, err := e.Declaration()
	if err != nil {
		return "", err
	}
	parent, err := declaration.Parent()
	if parent == nil || err != nil {
		return name, err
	}
	scope, err := r.scopeName(parent)
	switch {
	case len(scope)+len(name) > maxName:
		return "", e.Errorf("this entry's name is longer than %d bytes", maxName)
	case scope == "" || name == "":
		return scope + name, err
	default:
		return scope + "::" + name, err
	}
}

func (r reader) scopeName(e *die.Entry) (string, error) {
	if known, ok := r.scopes.Load(e.Ref); ok {
		return known.(string), nil
	}
	r, err := r.enter(e)
	if err != nil {
		return "", err
	}
	var name string
	hidden, err := r.addsNoName(e)
	if !hidden && err == nil {
		name, err = r.ownName(e)
	}
	if err == nil {
		name, err = r.withinScope(e, name)
	}
	if err == nil {
		r.scopes.Store(e.Ref, name)
	}
	return name, err
}

func (r reader) addsNoName(scope *die.Entry) (bool, error) {
	switch scope.Tag {
	case dwarf.TagNamespace:
		return IsTransparent(scope)
	case dwarf.TagEnumerationType:
		return !scope.Flag(dwarf.AttrEnumClass), nil
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		return scope.Unit.Language.IsC(), nil
	default:
		return scope.Tag != dwarf.TagSubprogram, nil
	}
}

// ownName restores the template arguments that clang's -gsimple-template-names leaves out, and names lambdas.
func (r reader) ownName(e *die.Entry) (string, error) {
	text, err := e.Name()
	name := string(text)
	if MentionsLambda(name) {
		return r.respellLambdas(e, name)
	}
	isClass := e.Tag == dwarf.TagStructType || e.Tag == dwarf.TagClassType || e.Tag == dwarf.TagUnionType
	if name == "" || !isClass || r.language.IsRust() || strings.HasSuffix(name, ">") {
		return name, err
	}
	if definition, err := e.Follow(dwarf.AttrSignature); err != nil {
		return "", err
	} else if definition != nil {
		e = definition
	}
	if isTemplate, err := e.IsTemplate(); !isTemplate {
		return name, err
	}
	arguments, err := r.arguments(e)
	if err != nil {
		return "", err
	}
	return formatInstance(e, name, arguments)
}

func formatInstance(e *die.Entry, name string, arguments []ctype.Argument) (string, error) {
	name += "<"
	for i, argument := range arguments {
		if i > 0 {
			name += ", "
		}
		name += formatArgument(argument)
		if len(name) > maxName {
			return "", e.Errorf("this entry's name is longer than %d bytes", maxName)
		}
	}
	if strings.HasSuffix(name, ">") {
		name += " "
	}
	return name + ">", nil
}

func formatArgument(argument ctype.Argument) string {
	switch t := argument.Type.Underlying(); {
	case !argument.IsValue:
		return argument.Type.String()
	case t.Kind == ctype.Bool:
		return strconv.FormatBool(argument.Value != 0)
	case t.Signed:
		return strconv.FormatInt(argument.Value, 10)
	default:
		return strconv.FormatUint(uint64(argument.Value), 10)
	}
}
