package proc

import (
	"context"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
)

// Module is an executable or library as it is loaded.
type Module struct {
	Path       string // as the target knows it
	BuildID    string // in hex; empty if it is not known
	Start, End uint64 // the addresses that it occupies
	TLSSize    uint64 // the size of its thread-local block, 0 if it has none
	Name       string // as ThreadLocal and Frame give it, and as expressions take it in quotes
	Bias       uint64 // added to the addresses in its file
	Namespace  int    // the dlmopen namespace, 0 for most
}

// Modules lists the executable first, and the libraries in the order of loading.
func (t *Target) Modules() ([]Module, error) {
	if err := t.refresh(); err != nil {
		return nil, err
	}
	var modules []Module
	for _, m := range t.session.Modules() {
		modules = append(modules, Module{m.Path, m.BuildID, m.Start, m.End, m.TLSSize, m.Label, m.Bias, m.Namespace})
	}
	return modules, nil
}

// ModuleFiles returns where a module's file and its debug information are on this machine. The
// second is empty if there is none. It fails with [ErrMissingFile] if the file cannot be found.
func (t *Target) ModuleFiles(ctx context.Context, module Module) (file, debugFile string, err error) {
	m, err := t.loaded(module)
	if err != nil {
		return "", "", err
	}
	paths, err := cancelable(ctx, t, func() (paths [2]string, err error) {
		opened, err := m.Open()
		if err != nil {
			return paths, err
		}
		return [2]string{opened.Path(), opened.DebugPath()}, nil
	})
	return paths[0], paths[1], err
}

// librariesChanged updates the modules, and reports whether a running process has loaded or unloaded any.
func (t *Target) librariesChanged() bool {
	before := t.session.Modules()
	return t.session.Program.Refresh() == nil && !slices.Equal(before, t.session.Modules())
}

func (t *Target) loaded(module Module) (*program.Module, error) {
	if t.closed {
		return nil, errClosed
	}
	for _, m := range t.session.Modules() {
		if m.Path == module.Path && m.Start == module.Start {
			return m, nil
		}
	}
	return nil, fault.NoSymbol.Errorf("%s is not loaded at %#x; Target.Modules lists what is", module.Path, module.Start)
}
