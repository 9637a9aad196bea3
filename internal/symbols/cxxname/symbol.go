package cxxname

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A hostile symbol can demangle to an exponentially long name.
var lengthLimit = demangle.MaxLength(16)

var (
	// Link-time optimization renames the statics that it moves.
	ltoSuffix    = regexp.MustCompile(`\.(llvm|lto_priv|__uniq)\.\d+`)
	numberSuffix = regexp.MustCompile(`(\.\d+)+$`)
	rustLegacy   = regexp.MustCompile(`^_ZN.*17h[0-9a-f]{16}E$`)
)

// Stem returns a symbol's name without the suffixes that compilers add to keep statics
// apart, and whether a plain number, as in "calls.0", was among them.
func Stem(symbol string) (stem string, numbered bool) {
	if !strings.Contains(symbol, ".") {
		return symbol, false
	}
	renamed := ltoSuffix.ReplaceAllString(symbol, "")
	stem = numberSuffix.ReplaceAllString(renamed, "")
	return stem, stem != renamed
}

// IsMangled reports whether a symbol is in the C++ or Rust encoding.
func IsMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}

// Demangle returns a symbol's demangled name, or the symbol itself if it has none.
func Demangle(symbol string) string {
	if text, ok := demangled(symbol); ok {
		return text
	}
	return symbol
}

// Symbol is the source name that a symbol encodes.
type Symbol struct {
	// Path is empty for what the source does not name, such as a guard or a vtable.
	Path Path
	// Identifier is the DW_AT_name to expect. It ends Path, except for Rust's thread_local!.
	Identifier string
	// Functions are those around the declaration, outermost first. They include lambdas, which Path leaves out.
	Functions Path
}

// ParseSymbol reads a symbol's name.
func ParseSymbol(symbol string) Symbol {
	stem, _ := Stem(symbol)
	raw := rawPath(stem)
	parsed := Symbol{Path: Tidy(raw), Identifier: raw.Last()}
	for i, part := range raw {
		if part.Function && i < len(raw)-1 {
			parsed.Functions = append(parsed.Functions, part)
		}
	}
	return parsed
}

func rawPath(stem string) Path {
	if strings.HasPrefix(stem, "_R") || rustLegacy.MatchString(stem) {
		if text, ok := demangled(stem); ok {
			// The demangler drops a leading underscore from the last part of a legacy name.
			return amendLast(split(text), func(last *Part) {
				if strings.Contains(stem, "_"+last.Name+"17h") {
					last.Name = "_" + last.Name
				}
			})
		}
	}
	if strings.HasPrefix(stem, "_Z") {
		if tree, err := demangle.ToAST(WithoutActor(stem)); err == nil {
			return walk(tree)
		}
	}
	if path := fortranPath(stem); path != nil {
		return path
	}
	// clang calls a static in a C function "function.variable".
	if function, variable, ok := strings.Cut(stem, "."); ok && function != "" {
		return Path{{Name: function, Function: true}, {Name: variable}}
	}
	return Path{{Name: stem}}
}

func walk(tree demangle.AST) Path {
	switch node := tree.(type) {
	case *demangle.Qualified:
		scope := walk(node.Scope)
		if node.LocalName && len(scope) > 0 {
			scope[len(scope)-1].Function = true
		}
		return append(scope, walk(node.Name)...)
	case *demangle.Template:
		return amendLast(walk(node.Name), func(last *Part) { last.Args = spellList("<", node.Args, ">") })
	case *demangle.Typed:
		return amendLast(walk(node.Name), func(last *Part) { last.Function, last.Params = true, parameters(node.Type) })
	case *demangle.MethodWithQualifiers:
		return walk(node.Method)
	case *demangle.TaggedName:
		return walk(node.Name)
	case *demangle.DefaultArg:
		return walk(node.Arg)
	case *demangle.Clone:
		return walk(node.Base)
	case *demangle.EnableIf:
		return walk(node.Type)
	case *demangle.Constraint:
		return walk(node.Name)
	case *demangle.ModuleEntity:
		return walk(node.Name)
	case *demangle.Special, *demangle.Special2:
		return nil
	case *demangle.Name:
		if node.Name == "__cxx11" || node.Name == "__1" {
			return nil
		}
		return Path{{Name: node.Name}}
	default:
		return Path{{Name: demangle.ASTToString(tree, demangle.NoABITags, lengthLimit)}}
	}
}

func amendLast(path Path, amend func(*Part)) Path {
	if len(path) > 0 {
		amend(&path[len(path)-1])
	}
	return path
}

func parameters(signature demangle.AST) string {
	switch node := signature.(type) {
	case *demangle.FunctionType:
		return spellList("(", node.Args, ")")
	case *demangle.MethodWithQualifiers:
		text := parameters(node.Method)
		if node.Qualifiers != nil {
			text += " " + demangle.ASTToString(node.Qualifiers)
		}
		return strings.TrimSpace(text + " " + node.RefQualifier)
	default:
		return ""
	}
}

func spellList(opener string, nodes []demangle.AST, closer string) string {
	items := make([]string, len(nodes))
	for i, node := range nodes {
		items[i] = demangle.ASTToString(node, lengthLimit)
	}
	return Canonical(opener + strings.Join(items, ", ") + closer)
}

// demangled demangles a C++ or Rust symbol, and reports whether it could.
func demangled(symbol string) (string, bool) {
	text, err := demangle.ToString(symbol, lengthLimit)
	if err != nil && strings.HasPrefix(symbol, "_R") {
		text, err = demangle.ToString(separateEmptyNames(symbol), lengthLimit)
	}
	return text, err == nil
}

// v0Token matches a disambiguator or back reference, a length, or any other letter.
var v0Token = regexp.MustCompile(`^(?:[sB][0-9A-Za-z]*_|[1-9][0-9]*_?|(?s:.))`)

// separateEmptyNames puts the optional "_" after the name of each closure, which is the length
// 0. The demangler otherwise reads it and the next length as one number, and that is how
// every symbol of thread_local! ends.
func separateEmptyNames(symbol string) string {
	var out strings.Builder
	for symbol != "" {
		token := v0Token.FindString(symbol)
		end := len(token)
		if length, err := strconv.Atoi(strings.TrimSuffix(token, "_")); err == nil {
			end += min(length, len(symbol)-end)
		}
		out.WriteString(symbol[:end])
		symbol = symbol[end:]
		if token == "0" && !strings.HasPrefix(symbol, "_") {
			out.WriteByte('_')
		}
	}
	return out.String()
}
