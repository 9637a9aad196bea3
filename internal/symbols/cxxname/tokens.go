package cxxname

import "strings"

// tokenize splits text into words, "::", quoted runs, whole bracketed groups and single marks.
func tokenize(text string) []string {
	var tokens []string
	for text != "" {
		n := tokenLength(text)
		if text[0] != ' ' && text[0] != '\t' {
			tokens = append(tokens, text[:n])
		}
		text = text[n:]
	}
	return tokens
}

func tokenLength(text string) int {
	if strings.HasPrefix(text, "operator") {
		if operator := operatorName.FindString(text); operator != "" {
			return len(operator)
		}
	}
	switch first := text[0]; {
	case strings.HasPrefix(text, "::"):
		return 2
	case first == '\'':
		return strings.IndexByte(text[1:], '\'') + 2 // 1 if it is never closed
	case isOpener(first):
		return groupLength(text)
	case isWordByte(first):
		n := 1
		for n < len(text) && isWordByte(text[n]) {
			n++
		}
		return n
	default:
		return 1
	}
}

// groupLength returns the length of the bracketed group that text starts with, or of all
// the text if the group is never closed.
func groupLength(text string) int {
	depth := 0
	for i := range len(text) {
		switch {
		case isOpener(text[i]):
			depth++
		case isCloser(text[i]) && !strings.HasSuffix(text[:i+1], "->"):
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// splitOutsideBrackets splits text at each separator token, and trims the pieces.
func splitOutsideBrackets(text, separator string) []string {
	var pieces []string
	start := 0
	for at := 0; at < len(text); {
		n := tokenLength(text[at:])
		if text[at:at+n] == separator {
			pieces = append(pieces, strings.TrimSpace(text[start:at]))
			start = at + n
		}
		at += n
	}
	return append(pieces, strings.TrimSpace(text[start:]))
}

func isOpener(b byte) bool { return strings.IndexByte("<([{", b) >= 0 }
func isCloser(b byte) bool { return strings.IndexByte(">)]}", b) >= 0 }

func isWordByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
