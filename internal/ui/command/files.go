package command

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	return textOf(file)
}

func textOf(file *os.File) (string, error) {
	path := file.Name()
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
func ReadLines(path string, readText func(path string) (string, error)) ([]string, error) {
	text, err := readText(path)
	return strings.Split(text, "\n"), err
}
