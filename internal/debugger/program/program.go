// Package program joins a target with the debug information of all its modules: it turns
// a name into a variable, and a variable and a thread into an address and a value.
package program

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/backend"
)

// Program caches its lookups until the list of modules changes. A lookup that was made while the process ran
// therefore costs almost nothing during a pause.
type Program struct {
	Target  *backend.Target
	Monitor *monitor.Monitor

	modules  []*Module
	byLoaded map[*backend.Module]*Module
	byBase   map[string][]*Module // by the last part of the path
	files    map[object.File]*debuginfo.Module
	cache    lookups
	used     map[*Module]bool // nil outside Steady
}

// lookups are the cached results for one list of modules.
type lookups struct {
	variables    memo[string, []*Variable]
	types        memo[string, *ctype.Type]
	definitions  memo[string, *ctype.Type]
	classes      memo[classKey, []value.Class]
	vtables      memo[struct{}, vtableList]
	guards       memo[*Variable, *Variable]
	threadLocals []Listed
}

// A memo caches results and errors, except for those that pass. The zero value is empty.
type memo[K comparable, T any] map[K]func() (T, error)

func (m *memo[K, T]) get(key K, find func() (T, error)) (T, error) {
	if cached, ok := (*m)[key]; ok {
		return cached()
	}
	if *m == nil {
		*m = memo[K, T]{}
	}
	value, err := find()
	if code := fault.CodeOf(err); code != fault.Interrupted && code != fault.NotReady {
		(*m)[key] = func() (T, error) { return value, err }
	}
	return value, err
}

// Module is a loaded executable or library.
type Module struct {
	*backend.Module
	// Label is the shortest name that no other module has.
	Label string

	program *Program
}

// New returns the Program of a target. Call Refresh before using it.
func New(target *backend.Target, mon *monitor.Monitor) *Program {
	return &Program{Target: target, Monitor: mon, files: map[object.File]*debuginfo.Module{}}
}

// Refresh updates the list of modules after libraries were loaded or unloaded.
func (p *Program) Refresh() error {
	loaded, err := p.Target.Modules()
	if err != nil {
		return err
	}
	earlier := p.byLoaded
	isSame := func(m *Module, now *backend.Module) bool { return m.Module == now }
	switch {
	case earlier == nil || !slices.EqualFunc(p.modules, loaded[:min(len(loaded), len(p.modules))], isSame):
		p.modules, p.byLoaded, p.byBase = nil, map[*backend.Module]*Module{}, map[string][]*Module{}
	case len(loaded) == len(p.modules):
		return nil
	}
	for _, module := range loaded[len(p.modules):] {
		p.add(cmp.Or(earlier[module], &Module{Module: module, program: p}))
	}
	p.cache = lookups{}
	return nil
}

// add appends a module. If its file's name is another file's too, all of that name go by their paths.
func (p *Program) add(m *Module) {
	base := path.Base(m.Path)
	p.modules = append(p.modules, m)
	p.byLoaded[m.Module] = m
	p.byBase[base] = append(p.byBase[base], m)
	m.setLabel(base)
	namesakes := p.byBase[base]
	if slices.ContainsFunc(namesakes, func(other *Module) bool { return other.Path != m.Path }) {
		for _, other := range namesakes {
			other.setLabel(other.Path)
		}
	}
}

func (m *Module) setLabel(name string) {
	m.Label = name
	if m.Namespace != 0 {
		m.Label = fmt.Sprintf("%s#%d", name, m.Namespace)
	}
}

// Modules lists the executable first, and the others in load order.
func (p *Program) Modules() []*Module { return slices.Clip(p.modules) }

// ModuleAt returns the module that occupies an address, or nil.
func (p *Program) ModuleAt(addr uint64) *Module {
	for _, m := range p.modules {
		if m.Start <= addr && addr < m.End {
			p.use(m)
			return m
		}
	}
	return nil
}

// InfoAt is ModuleAt with the module's debug information, which is nil if its file is not available.
func (p *Program) InfoAt(addr uint64) (*Module, *debuginfo.Module) {
	m := p.ModuleAt(addr)
	if m == nil {
		return nil, nil
	}
	info, _ := m.Info() // without its file, the module is still worth naming
	return m, info
}

// AnySymbols reports whether a test holds for the symbols of any module whose file is available.
func (p *Program) AnySymbols(test func(*debuginfo.SymbolTable) bool) bool {
	return slices.ContainsFunc(p.modules, func(m *Module) bool {
		info, err := m.Info()
		return err == nil && test(info.Symbols)
	})
}

// Save keeps the indexes for later runs.
func (p *Program) Save() {
	for _, info := range p.files {
		info.Close()
	}
}

// Info returns the module's debug information, or fails if its file cannot be found.
func (m *Module) Info() (*debuginfo.Module, error) {
	file, err := m.Open()
	if err != nil {
		return nil, err
	}
	p := m.program
	if p.files[file] == nil {
		p.files[file] = debuginfo.New(file, p.Monitor)
		p.files[file].Types.FindExternal = p.definition
	}
	return p.files[file], nil
}

// IsCalled reports whether a place, as in 'libfoo.so'::x, names the module.
func (m *Module) IsCalled(place string) bool {
	if m.Namespace != 0 {
		return place == m.Label
	}
	return m.hasFileName(place)
}

func (m *Module) hasFileName(place string) bool {
	return debuginfo.EndsWithPath(m.Path, place) ||
		strings.HasSuffix(place, ".so") && strings.HasPrefix(path.Base(m.Path), place+".")
}

// EachInfo visits the modules whose files are available, until visit returns an error.
func EachInfo(modules []*Module, visit func(*Module, *debuginfo.Module) error) error {
	for _, m := range modules {
		info, err := m.Info()
		if errors.Is(err, fault.MissingFile) {
			continue
		}
		if err == nil {
			err = visit(m, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
