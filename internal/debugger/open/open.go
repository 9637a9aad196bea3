// Package open puts a back end, the file finder and the debug information together into a
// session. It is the only package that knows every kind of target.
package open

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
)

// Options says how to open a target, and where its files are. Every field may be left out.
type Options struct {
	Sysroot   string
	DebugDirs []string
	Monitor   *monitor.Monitor
	// Nonblocking makes Attach open a process that is never stopped.
	Nonblocking bool
}

func (o Options) checkFolders() error {
	for _, dir := range append([]string{o.Sysroot}, o.DebugDirs...) {
		if info, err := os.Stat(dir); dir != "" && (err != nil || !info.IsDir()) {
			return fault.MissingFile.Errorf("%s is not a folder; check --sysroot and --debug-dir", dir)
		}
	}
	return nil
}

// Finder returns the finder for a target whose own root is defaultRoot.
func (o Options) Finder(defaultRoot string) (*finder.Finder, error) {
	if err := o.checkFolders(); err != nil {
		return nil, err
	}
	store, err := cache.Default()
	if err != nil {
		return nil, err
	}
	if o.Sysroot != "" {
		defaultRoot, err = filepath.Abs(o.Sysroot)
		if err != nil {
			return nil, fmt.Errorf("--sysroot: %w", err)
		}
	}
	return finder.New(finder.Options{
		Sysroot: defaultRoot, DebugDirs: o.DebugDirs, Cache: store, Monitor: o.Monitor,
		HostToo: o.Sysroot == "" && len(defaultRoot) > 1, Debuginfod: finder.DebuginfodFrom(os.Getenv),
	}), nil
}

// start returns the session of a target. It closes the target and the files if it fails.
func (o Options) start(target *backend.Target, closeFiles func() error) (*session.Session, error) {
	p := program.New(target, o.Monitor)
	closeAll := func() error {
		// The target goes first, since saving the cache takes time.
		err := p.Target.Close()
		p.Save()
		return errors.Join(err, closeFiles())
	}
	s, err := session.New(p, closeAll)
	if err != nil {
		return nil, errors.Join(err, closeAll())
	}
	return s, nil
}

// File opens an executable, library or object file by itself, joined with its debug file.
func (o Options) File(path string) (file object.File, closeFile func() error, err error) {
	if wasmfile.Is(path) {
		module, err := o.wasmFile(path)
		if err != nil {
			return nil, nil, err
		}
		return module, closeNothing, nil
	}
	files, err := o.Finder("")
	if err != nil {
		return nil, nil, err
	}
	native, err := files.Open(path)
	if err != nil {
		return nil, nil, errors.Join(err, files.Close())
	}
	return native, files.Close, nil
}
