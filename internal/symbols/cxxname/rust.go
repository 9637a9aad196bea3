package cxxname

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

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
