package script

import (
	"path/filepath"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tlv/tlv/internal/base/fault"
)

// Read returns the text of a script: the user's file, or else the one that ships with tlv.
func Read(path string, readText func(path string) (string, error)) (string, error) {
	return sourceAt(path).read(readText)
}

// A source is a script's file, among the user's or among those that ship with tlv.
type source struct {
	path    string
	shipped bool
}

func sourceAt(path string) source {
	path = filepath.Clean(path)
	return source{path, standsIn(path, path)}
}

func (s source) read(readText func(path string) (string, error)) (string, error) {
	if s.shipped {
		return readShipped(s.path)
	}
	return readText(s.path)
}

// A loader runs one script and those that it loads, each once.
type loader struct {
	engine *engine
	// loaded holds nil for a file that is still running.
	loaded map[source]starlark.StringDict
}

func (l *loader) execute(thread *starlark.Thread, file source) (starlark.StringDict, error) {
	path := file.path
	if globals, seen := l.loaded[file]; seen {
		if globals == nil {
			return nil, fault.Syntax.Errorf("%s loads itself", path)
		}
		return globals, nil
	}
	text, err := file.read(l.engine.in.ReadText)
	if err != nil {
		return nil, err
	}
	dialect := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	_, program, err := starlark.SourceProgramOptions(dialect, path, text, l.engine.predeclared.Has)
	if err != nil {
		return nil, malformed(err)
	}
	l.loaded[file], l.engine.shipped[path] = nil, file.shipped
	globals, err := program.Init(thread, l.engine.predeclared)
	l.loaded[file] = globals
	if err != nil {
		return nil, locate(err)
	}
	return globals, l.engine.defineCommands(globals)
}

// load finds a file beside the script that names it, or else among those that ship with tlv.
// A shipped script loads only shipped ones, whatever lies in the current folder.
func (l *loader) load(thread *starlark.Thread, name string) (starlark.StringDict, error) {
	caller := thread.CallFrame(0).Pos.Filename()
	beside := filepath.Join(filepath.Dir(caller), name)
	switch {
	case filepath.IsAbs(name):
		return l.execute(thread, sourceAt(name))
	case l.engine.shipped[caller]:
		return l.execute(thread, source{beside, true})
	case standsIn(name, beside):
		return l.execute(thread, sourceAt(name))
	default:
		return l.execute(thread, source{beside, false})
	}
}

// freeze keeps commands and printers from changing their script's state.
func (l *loader) freeze() {
	for _, globals := range l.loaded {
		globals.Freeze()
	}
}
