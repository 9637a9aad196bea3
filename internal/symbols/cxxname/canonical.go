package cxxname

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxNesting bounds the brackets that are looked into. Deeper text is compared as it stands.
const maxNesting = 64

var (
	implicitPart = regexp.MustCompile(`^(?:\(anonymous namespace\)::|\{anonymous\}::|__(?:cxx11|1|ndk1)::|\[abi:\w+\])`)
	integer      = regexp.MustCompile(`^(\d+)[uUlL]*$`)
	// The symbols come longest first, so that "<<=" is not read as "<".
	operatorName = regexp.MustCompile(`^operator\b\s*(\(\)|\[\]|<=>|->\*?|<<=?|>>=?|&&|\|\||\+\+|--|[-+*/%^&|!=<>]=?|[~,]|)`)
)

// standardAliases are the typedefs that mean the same in every 64-bit Linux program.
var standardAliases = map[string]string{
	"int8_t": "signed char", "int16_t": "short", "int32_t": "int", "int64_t": "long",
	"uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned int", "uint64_t": "unsigned long",
	"size_t": "unsigned long", "ssize_t": "long", "intptr_t": "long", "uintptr_t": "unsigned long", "ptrdiff_t": "long",
	"string": "std::basic_string<char, std::char_traits<char>, std::allocator<char>>",
}

// Canonical respells a type, or a bracketed list of types, so that equal types get equal
// text: gcc's "long unsigned int const*" and clang's "const unsigned long *" agree.
func Canonical(text string) string {
	return canonicalType(stripImplicit(text), 0)
}

// stripImplicit drops the parts of a name that users do not type. Names can be kilobytes long, so the slow regular
// expression is tried only where it could match.
func stripImplicit(text string) string {
	var kept strings.Builder
	from := 0
	for at := 0; at < len(text); at++ {
		rest := text[at:]
		reserved := strings.HasPrefix(rest, "__") && (at == 0 || !isWordByte(text[at-1]))
		if !reserved && rest[0] != '(' && rest[0] != '{' && rest[0] != '[' {
			continue
		}
		if n := len(implicitPart.FindString(rest)); n > 0 {
			kept.WriteString(text[from:at])
			from, at = at+n, at+n-1
		}
	}
	if from == 0 {
		return text
	}
	return kept.String() + text[from:]
}

func canonicalType(text string, depth int) string {
	var qualifiers, words []string
	var declarator strings.Builder
	tokens := tokenize(text)
	for i, token := range tokens {
		if isOpener(token[0]) {
			token = canonicalGroup(token, depth)
		}
		last := len(words) - 1
		switch {
		case i == 0 && token[0] == '(' && len(tokens) > 1 && isLiteral(tokens[1]):
			// A demangler casts a template's value argument: (char)97.
		case declarator.Len() > 0 || strings.IndexByte("*&([", token[0]) >= 0:
			if isWordByte(token[0]) && !strings.HasSuffix(declarator.String(), "::") {
				declarator.WriteByte(' ')
			}
			declarator.WriteString(token)
		case token == "const" || token == "volatile":
			qualifiers = append(qualifiers, token)
		case slices.Contains([]string{"struct", "class", "union", "enum", "typename"}, token):
		case last >= 0 && (!isWordByte(token[0]) || strings.HasSuffix(words[last], "::") || words[last] == "-"):
			words[last] += token
		case token != "::":
			words = append(words, canonicalLiteral(token))
		}
	}
	slices.Sort(qualifiers)
	return strings.Join(append(qualifiers, canonicalWords(words)...), " ") + declarator.String()
}

func canonicalGroup(group string, depth int) string {
	if depth >= maxNesting || group[0] == '{' && strings.Contains(group, "#") || len(group) < 2 || !isCloser(group[len(group)-1]) {
		return group
	}
	items := Items(group)
	for i, item := range items {
		items[i] = canonicalType(item, depth+1)
	}
	if group[0] == '(' && len(items) == 1 && items[0] == "void" {
		items = nil
	}
	return group[:1] + strings.Join(items, ", ") + group[len(group)-1:]
}

// Items splits a bracketed list at its own commas.
func Items(group string) []string {
	if len(group) < 2 {
		return nil
	}
	items := splitOutsideBrackets(group[1:len(group)-1], ",")
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// canonicalWords orders the words of a built-in integer type, and expands standard typedefs.
func canonicalWords(words []string) []string {
	if len(words) == 1 {
		if meaning, ok := standardAliases[strings.TrimPrefix(words[0], "std::")]; ok && words[0] != "string" {
			return []string{meaning}
		}
	}
	var sign, size []string
	for _, word := range words {
		switch word {
		case "unsigned", "signed":
			sign = []string{word}
		case "short", "long", "char", "__int128":
			size = append(size, word)
		case "int":
		default:
			return words
		}
	}
	if len(words) > 0 && len(size) == 0 {
		size = []string{"int"}
	}
	if slices.Contains(sign, "signed") && size[0] != "char" {
		sign = nil
	}
	return append(sign, size...)
}

func canonicalLiteral(token string) string {
	if token[0] == '\'' {
		if char, _, _, err := strconv.UnquoteChar(token[1:], '\''); err == nil {
			return strconv.Itoa(int(char))
		}
	}
	if token[0] < '0' || token[0] > '9' {
		return token
	}
	return integer.ReplaceAllString(token, "$1")
}

func isLiteral(token string) bool { return token == "-" || integer.MatchString(token) }

var builtIn = regexp.MustCompile(`^(-?\d+|true|false|((const|unsigned|signed|short|long|int|char|bool|float|double|void)\b[ *&]*)+)$`)

// IsBuiltIn reports whether a canonical template argument is a number or a built-in type.
func IsBuiltIn(argument string) bool { return builtIn.MatchString(argument) }

var commonAliases = strings.NewReplacer(
	"std::basic_string<char>", "std::string", "std::basic_string_view<char>", "std::string_view",
	"std::basic_string<wchar_t>", "std::wstring",
)

var implicitScopes = strings.NewReplacer("(anonymous namespace)::", "", "{anonymous}::", "", "::__cxx11::", "::", "::__1::", "::", "::__ndk1::", "::")

// Short spells a type as a programmer would, without the template arguments that the standard
// library fills in itself. Parse reads the result as the same type.
func Short(typeName string) string {
	return commonAliases.Replace(shorten(implicitScopes.Replace(typeName), 0))
}

func shorten(text string, depth int) string {
	before, _, isTemplate := strings.Cut(text, "<")
	if !isTemplate || depth >= maxNesting {
		return text
	}
	group := text[len(before):][:groupLength(text[len(before):])]
	if !strings.HasSuffix(group, ">") {
		return text
	}
	items := Items(group)
	for len(items) > 1 && defaultArgument.MatchString(items[len(items)-1]) && strings.Contains(before, "std::") {
		items = items[:len(items)-1]
	}
	for i, item := range items {
		items[i] = shorten(item, depth+1)
	}
	return before + "<" + strings.Join(items, ", ") + ">" + shorten(text[len(before)+len(group):], depth+1)
}
