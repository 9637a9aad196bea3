package script

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/ui/command"
)

//go:embed seastar.star
var seastar string

// Read returns the text of a script: the user's file, or else the one that ships with tlv.
func Read(path string, readText func(path string) (string, error)) (string, error) {
	if isShipped(path) {
		return seastar, nil
	}
	return readText(path)
}

func isShipped(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) && command.IsShipped(path)
}

// A loader runs one script and those that it loads, each once.
type loader struct {
	engine *engine
	// loaded holds nil for a file that is still running.
	loaded map[string]starlark.StringDict
}

func (l *loader) execute(thread *starlark.Thread, path string) (starlark.StringDict, error) {
	path = filepath.Clean(path)
	if globals, seen := l.loaded[path]; seen {
		if globals == nil {
			return nil, fault.Syntax.Errorf("%s loads itself", path)
		}
		return globals, nil
	}
	text, err := Read(path, l.engine.in.ReadText)
	if err != nil {
		return nil, err
	}
	dialect := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	_, program, err := starlark.SourceProgramOptions(dialect, path, text, l.engine.predeclared.Has)
	if err != nil {
		return nil, malformed(err)
	}
	l.loaded[path], l.engine.shipped[path] = nil, isShipped(path)
	globals, err := program.Init(thread, l.engine.predeclared)
	l.loaded[path] = globals
	if err != nil {
		return nil, locate(err)
	}
	return globals, l.engine.defineCommands(globals)
}

// load finds a file beside the script that names it, or else among those that ship with tlv.
func (l *loader) load(thread *starlark.Thread, name string) (starlark.StringDict, error) {
	if filepath.IsAbs(name) {
		return l.execute(thread, name)
	}
	path := filepath.Join(filepath.Dir(thread.CallFrame(0).Pos.Filename()), name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && command.IsShipped(name) {
		path = name
	}
	return l.execute(thread, path)
}

// freeze keeps commands and printers from changing their script's state.
func (l *loader) freeze() {
	for _, globals := range l.loaded {
		globals.Freeze()
	}
}
