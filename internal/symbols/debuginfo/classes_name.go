package debuginfo

import (
	"debug/dwarf"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A describedClass is a class's entry, with what links it to symbols.
type describedClass struct {
	entry *die.Entry
	// member is the demangled name of one of its members. gcc gives none in a class that is private to a unit.
	member string
	// spelling is its name in DWARF, and outline what that shares with its symbols.
	spelling, outline string
}

// byName finds a class that has no virtual function of its own, or only folded ones.
func (cs *Classes) byName(vtable Vtable) (*ctype.Type, error) {
	name := cxxname.Split(vtable.Class)
	if !strings.HasSuffix(vtable.ClassName(), name[max(len(name)-1, 0):].String()) {
		return nil, nil // the class has no name
	}
	described, err := cs.describedAs(name.Last())
	if err != nil {
		return nil, err
	}
	var certain, similar []describedClass
	wanted := outline(name)
	for _, class := range described {
		switch {
		case !vtable.mayComeFrom(class.entry.Unit):
		case vtable.owns(class.member):
			certain = append(certain, class)
		case class.member == "" && class.outline == wanted:
			similar = append(similar, class)
		}
	}
	if len(certain) > 0 {
		return cs.onlyType(certain)
	}
	if len(similar) == 0 {
		return nil, nil
	}
	var alike []string
	for _, other := range cs.vtablesOf(name.Last()) {
		if other.Group == vtable.Group && !slices.Contains(alike, other.Class) && outline(cxxname.Split(other.Class)) == wanted {
			alike = append(alike, other.Class)
		}
	}
	if len(alike) <= 1 {
		return cs.onlyType(similar)
	}
	return cs.byOrder(vtable.Class, alike, similar)
}

// onlyType returns the type of some entries, unless they differ.
func (cs *Classes) onlyType(classes []describedClass) (*ctype.Type, error) {
	var first *ctype.Type
	for _, class := range classes {
		t, err := cs.load(class.entry)
		if err != nil || first != nil && !first.SameLayout(t) {
			return nil, err
		}
		first = t
	}
	return first, nil
}

var (
	lambdaNumber = regexp.MustCompile(`#(\d+)()}`)
	lambdaList   = regexp.MustCompile(`lambda(\([^()]*\))`)
	lambdaPlace  = regexp.MustCompile(ctype.LambdaPrefix + `[^:]*:(\d+)(?:#(\d+))?`)
)

// byOrder pairs symbols and entries that differ only in their lambdas. Symbols number those in
// the order of the source, and entries give their lines.
func (cs *Classes) byOrder(wanted string, symbols []string, classes []describedClass) (*ctype.Type, error) {
	if len(symbols) != len(classes) {
		return nil, nil
	}
	// Lambdas of different signatures may be numbered apart. Types are the last resort, since DWARF can spell them by aliases.
	for _, key := range []func(string) string{lambdaArity, lambdaParameters} {
		if !differOnlyInLambdas(symbols, classes) {
			symbols = slices.DeleteFunc(symbols, func(symbol string) bool { return key(symbol) != key(wanted) })
			classes = slices.DeleteFunc(classes, func(class describedClass) bool { return key(class.spelling) != key(wanted) })
		}
	}
	if len(symbols) != len(classes) || !differOnlyInLambdas(symbols, classes) {
		return nil, nil
	}
	types, names := map[string]*ctype.Type{}, make([]string, len(classes))
	for i, class := range classes {
		t, err := cs.load(class.entry)
		if err != nil {
			return nil, err
		}
		types[t.Name], names[i] = t, t.Name
	}
	if !sortByLambdas(symbols, lambdaNumber) || !sortByLambdas(names, lambdaPlace) || !slices.Contains(symbols, wanted) {
		return nil, nil
	}
	return types[names[slices.Index(symbols, wanted)]], nil
}

func differOnlyInLambdas(symbols []string, classes []describedClass) bool {
	unnumbered := func(symbol string) string { return lambdaNumber.ReplaceAllString(symbol, "") }
	return !slices.ContainsFunc(symbols, func(symbol string) bool { return unnumbered(symbol) != unnumbered(symbols[0]) }) &&
		!slices.ContainsFunc(classes, func(class describedClass) bool { return class.spelling != classes[0].spelling })
}

// lambdaParameters returns the parameter list of the last lambda in a name.
func lambdaParameters(name string) string {
	lists := lambdaList.FindAllStringSubmatch(name, -1)
	if lists == nil {
		return ""
	}
	return cxxname.Canonical(lists[len(lists)-1][1])
}

func lambdaArity(name string) string { return strconv.Itoa(len(cxxname.Items(lambdaParameters(name)))) }

// sortByLambdas sorts names by the positions of their lambdas. It reports false if the order
// depends on which lambda of a name counts first, since symbols and DWARF list them differently.
func sortByLambdas(names []string, position *regexp.Regexp) bool {
	positions := map[string][]int{}
	for _, name := range names {
		for _, match := range position.FindAllStringSubmatch(name, -1) {
			major, _ := strconv.Atoi(match[1])
			minor, _ := strconv.Atoi(match[2]) // 0 if absent
			positions[name] = append(positions[name], major<<16+minor)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(positions[a], positions[b]) })
	for i := 1; i < len(names); i++ {
		before, after := positions[names[i-1]], positions[names[i]]
		if slices.Equal(before, after) || !slices.EqualFunc(before, after, func(a, b int) bool { return a <= b }) {
			return false
		}
	}
	return true
}

var outlineToken = regexp.MustCompile(`#\d+|[\w$]+|[()*&]`)

// outline reduces a name to the words on which DWARF and symbols agree. It has no parameter lists, and no numbers of lambdas.
func outline(name cxxname.Path) string {
	var words []string
	depth := 0
	for _, token := range outlineToken.FindAllString(name.String(), -1) {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth == 0 && token[0] != '#' && token != "operator" && token != "const" && token != "mutable":
			words = append(words, token)
		}
	}
	return strings.Join(words, " ")
}

// vtablesOf returns the vtables of the classes that have an unqualified name.
func (cs *Classes) vtablesOf(name string) []Vtable {
	if _, known := cs.vtables[name]; !known {
		cs.vtables[name] = nil
		for _, symbol := range cs.file.Symbols().Mentioning(strconv.Itoa(len(name)) + name) {
			if vtable, ok := VtableOf(symbol); ok && cxxname.Split(vtable.Class).Last() == name {
				cs.vtables[name] = append(cs.vtables[name], vtable)
			}
		}
	}
	return cs.vtables[name]
}

// describedAs returns the classes that have an unqualified name.
func (cs *Classes) describedAs(name string) ([]describedClass, error) {
	if classes, known := cs.described[name]; known || name == "" {
		return classes, nil
	}
	var classes []describedClass
	for entry, err := range cs.dwarf.each(dieindex.Types, name) {
		if err != nil {
			return nil, err
		}
		if !isClass(entry) {
			continue
		}
		where, err := scopeOf(entry)
		if err != nil {
			return nil, err
		}
		member, err := cs.memberName(entry)
		if err != nil {
			return nil, err
		}
		classes = append(classes, describedClass{entry, member, where.path.String(), outline(where.path)})
	}
	cs.described[name] = classes
	return classes, nil
}

// memberName returns the demangled name of some member of a class, or "".
func (cs *Classes) memberName(class *die.Entry) (string, error) {
	for child, err := range class.Children() {
		if err != nil {
			return "", err
		}
		switch name := child.String(dwarf.AttrName); {
		case child.Tag == dwarf.TagSubprogram && !strings.HasSuffix(name, ">") && cxxname.IsMangled(child.LinkageName()):
			return cxxname.Demangle(child.LinkageName()), child.Err() // a template's would start with its result
		case name == "_vtable$":
			symbols, err := cs.declaredVtables(child.Unit)
			if vtable, ok := VtableOf(object.Symbol{Name: symbols[child.Ref]}); ok || err != nil {
				return vtable.Class + "::" + name, err
			}
		}
	}
	return "", nil
}

// declaredVtables returns the symbols of the static members as which clang describes a unit's vtables.
func (cs *Classes) declaredVtables(unit *die.Unit) (map[die.Ref]string, error) {
	if symbols, known := cs.declared[unit]; known {
		return symbols, nil
	}
	choose := func(shape *die.Abbrev) die.Action {
		switch {
		case shape.Tag == dwarf.TagVariable && shape.Has(dwarf.AttrSpecification):
			return die.Visit
		case shape.Tag == unit.Root.Tag || shape.Tag == dwarf.TagCompileUnit || shape.Tag == dwarf.TagNamespace:
			return die.Descend
		default:
			return 0
		}
	}
	symbols := map[die.Ref]string{}
	err := unit.Scan(choose, func(variable *die.Entry, _ []die.Ancestor) error {
		if symbol := variable.LinkageName(); strings.HasPrefix(symbol, "_ZTV") {
			symbols[DeclarationRef(variable)] = symbol
		}
		return variable.Err()
	})
	if err != nil {
		return nil, err
	}
	cs.declared[unit] = symbols
	return symbols, nil
}
