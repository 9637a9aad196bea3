package command

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tlv/tlv/internal/base/fault"
)

// maxFile bounds a file of commands or a script.
const maxFile = 16 << 20

// IsScript reports whether a file is Starlark, and not commands.
func IsScript(path string) bool { return strings.EqualFold(filepath.Ext(path), ".star") }

// IsShipped reports whether a script of this name comes with tlv.
func IsShipped(path string) bool { return path == "seastar.star" }

// ScriptFor returns the script that a short name such as "seastar" stands for. It returns
// any other path, and that of a file that exists, as it is.
func ScriptFor(path string) string {
	if info, err := os.Stat(path); (err != nil || info.IsDir()) && IsShipped(path+".star") {
		return path + ".star"
	}
	return path
}

// Decode returns a reader of UTF-8 text, whichever byte-order mark r starts with.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// ReadText returns the text of a file of commands or a script, with plain line ends.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fault.MissingFile.Errorf("%w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(Decode(file), maxFile+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading %s: %w", path, err)
	case len(data) > maxFile:
		return "", fault.Unsupported.Errorf("%s is larger than %d MiB, the limit for commands and scripts", path, maxFile>>20)
	case strings.Contains(string(data), "\x00"):
		return "", fault.Syntax.Errorf("%s is not text; save it as UTF-8", path)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// ReadLines returns the lines of a file of commands.
func ReadLines(path string) ([]string, error) {
	text, err := ReadText(path)
	return strings.Split(text, "\n"), err
}

// cutPath takes a file name off the front of the arguments. One with spaces needs double quotes.
func cutPath(args string) (path, rest string) {
	if quoted, err := strconv.QuotedPrefix(args); err == nil {
		path, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		return path, strings.TrimSpace(args[len(quoted):])
	}
	return cutWord(args)
}

// Words splits arguments at spaces. One that has spaces, or is empty, needs double quotes.
func Words(args string) []string {
	var words []string
	for args = strings.TrimSpace(args); args != ""; {
		var word string
		word, args = cutPath(args)
		words = append(words, word)
	}
	return words
}
