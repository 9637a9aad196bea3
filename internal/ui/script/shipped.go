package script

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/ui/command"
)

//go:embed shipped
var shippedFiles embed.FS

func readShipped(name string) (string, error) {
	text, err := shippedFiles.ReadFile(path.Join("shipped", name))
	return string(text), err
}

// standsIn reports whether a shipped script takes the place of a file that the user does not have.
func standsIn(name, file string) bool {
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	_, err := readShipped(name)
	return err == nil
}

// Hint returns a line about the shipped script that suits the target, or "" if there is none, or it is loaded.
func Hint(in *command.Interpreter) string {
	if in.Find("task_queues") != nil {
		return ""
	}
	for i, m := range in.Session.Modules() {
		// Opening every library would delay the prompt.
		if (i == 0 || strings.Contains(m.Label, "seastar")) && hasReactor(m) {
			return "This is a Seastar program. `source seastar` adds commands for its shards, tasks and fibers."
		}
	}
	return ""
}

func hasReactor(m *program.Module) bool {
	info, err := m.Info()
	if err != nil {
		return false // the first command that needs the file says why
	}
	return slices.ContainsFunc(info.Symbols.QualifiedNames("local_engine"), func(name cxxname.Path) bool {
		return name.String() == "seastar::local_engine"
	})
}
