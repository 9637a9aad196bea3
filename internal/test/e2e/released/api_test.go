package released

import (
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/tlv/tlv/internal/test/lab"
)

var renew = flag.String("renew", "", "rewrite testdata/api from the release that is checked out in this `folder`")

const module = "github.com/tlv/tlv/"

var publicPackages = []string{"proc", "tls", "dwarfeval", "ptrace"}

func TestAPI(t *testing.T) {
	t.Parallel()
	current := compile(t, lab.Root())
	for _, name := range publicPackages {
		path := "testdata/api/" + name + ".txt"
		if *renew != "" {
			check(t, os.WriteFile(path, stub(t, load(t, compile(t, *renew), name)), 0o644))
		}
		for _, change := range apidiff.Changes(readStub(t, path, name, current), load(t, current, name)).Changes {
			if !change.Compatible {
				t.Errorf("package %s breaks its released API: %s", name, change.Message)
			}
		}
	}
}

// compile returns an importer for the public packages of a checkout, and for all that they import.
func compile(t *testing.T, checkout string) types.Importer {
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, name := range publicPackages {
		args = append(args, module+name)
	}
	files := map[string]string{}
	for line := range strings.Lines(lab.Tool(t, "go", append([]string{"-C", checkout}, args...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(files[path])
	})
}

func load(t *testing.T, from types.Importer, name string) *types.Package {
	pkg, err := from.Import(module + name)
	check(t, err)
	return pkg
}

// readStub type-checks a file that stub wrote.
func readStub(t *testing.T, path, name string, imports types.Importer) *types.Package {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, nil, 0)
	check(t, err)
	config := types.Config{Importer: imports, IgnoreFuncBodies: true}
	pkg, err := config.Check(module+name, positions, []*ast.File{file}, nil)
	check(t, err)
	if pkg.Scope().Len() == 0 {
		t.Fatalf("%s declares nothing", path)
	}
	return pkg
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
