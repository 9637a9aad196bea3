package open

import (
	"errors"
	"os"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/snapshot"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/target/linux/live"
)

// Attach opens a running process, and leaves it running.
func (o Options) Attach(pid int) (*session.Session, error) {
	if o.Nonblocking {
		return o.observe(pid)
	}
	process, err := live.Attach(pid, o.Monitor)
	if err != nil {
		return nil, err
	}
	s, _, err := o.native(&snapshot.Process{Process: process}, process.Root(), "", time.Time{})
	return s, err
}

func (o Options) observe(pid int) (*session.Session, error) {
	process, err := live.Observe(pid, o.Monitor)
	if err != nil {
		return nil, err
	}
	s, _, err := o.native(process, process.Root(), "", time.Time{})
	return s, err
}

// Launch starts a program, paused at its entry point.
func (o Options) Launch(command live.Command) (*session.Session, error) {
	process, err := live.Launch(command, o.Monitor)
	if err != nil {
		return nil, err
	}
	s, files, err := o.native(&snapshot.Process{Process: process}, "/", "", time.Time{})
	if err != nil {
		return nil, err
	}
	s.Release = func() error { return process.Detach() }
	s.Relaunch = func() (*backend.Target, error) {
		_ = process.Close() // it may have exited already
		next, err := live.Launch(command, o.Monitor)
		if err != nil {
			return nil, err
		}
		process = next
		return linux.New(&snapshot.Process{Process: process}, linux.Options{Finder: files, Monitor: o.Monitor})
	}
	return s, nil
}

// Core opens a core. With no executable, it looks for the one that the core names.
func (o Options) Core(executable, path string) (*session.Session, error) {
	if wasmfile.Is(executable) || wasmfile.Is(path) {
		return o.wasmCore(executable, path)
	}
	file, err := core.Open(path, o.Monitor)
	if err != nil && executable != "" && core.Is(executable) {
		return nil, fault.Syntax.Errorf("the arguments are swapped: %s is the core, so run `tlv core %s %s`", executable, path, executable)
	}
	if err != nil {
		return nil, err
	}
	var written time.Time
	if info, err := os.Stat(path); err == nil {
		written = info.ModTime()
	}
	s, _, err := o.native(file, "", executable, written)
	return s, err
}

// native returns the session of a process or core, and its finder. It closes the process if it fails.
func (o Options) native(process backend.Linux, root, executable string, written time.Time) (*session.Session, *finder.Finder, error) {
	files, err := o.Finder(root)
	if err != nil {
		return nil, nil, errors.Join(err, process.Close())
	}
	options := linux.Options{Finder: files, Written: written, Monitor: o.Monitor}
	if executable != "" {
		options.Executable, err = files.Open(executable)
	}
	var target *backend.Target
	if err == nil {
		target, err = linux.New(process, options)
	}
	if err != nil {
		return nil, nil, errors.Join(err, process.Close(), files.Close())
	}
	s, err := o.start(target, files.Close)
	return s, files, err
}
