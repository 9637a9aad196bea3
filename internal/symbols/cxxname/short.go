package cxxname

import "strings"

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
