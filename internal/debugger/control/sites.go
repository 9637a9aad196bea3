package control

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/backend"
)

// Site is one address of a breakpoint.
type Site struct {
	Address  uint64
	Function string
	File     string
	Line     int
	// SkippedInlines counts the inlined calls that begin here, inside the function that was asked for.
	SkippedInlines int
}

func (s Site) stop(reason Reason, tid int) *Stop {
	return &Stop{Reason: reason, Thread: backend.Thread{ID: tid}, frame: s.SkippedInlines, file: s.File, line: s.Line}
}

func (c *Controller) siteOf(m *program.Module, found debuginfo.Site) Site {
	site := Site{Address: m.Bias + found.Address, SkippedInlines: found.SkippedInlines}
	at := c.positionOf(site.Address)
	if depth := len(at.calls) - found.SkippedInlines; depth > 0 {
		site.Function = at.calls[depth-1].Name
		site.File, site.Line = at.lineIn(depth)
	}
	if place := c.session.Stacks.Describe(site.Address); len(place.Candidates) > 0 {
		site.Function, site.File, site.Line = place.Function, "", 0
	}
	if found.Line != 0 {
		site.File, site.Line = found.File, found.Line
	}
	return site
}

func bySiteAddress(a, b Site) int { return cmp.Compare(a.Address, b.Address) }

// A siteKey identifies a cached search, so that one made by Preload or for an earlier run is not repeated.
type siteKey struct {
	file     *debuginfo.Module
	label    string
	location string
}

type siteResult struct {
	sites     []debuginfo.Site
	knowsFile bool
}

// errIndirect marks the refusal to break at an ifunc.
var errIndirect = errors.New("an indirect function (ifunc), whose code the loader picks for the processor")

// resolveFirst finds a new breakpoint's sites, and refuses a location that can never be resolved.
func (c *Controller) resolveFirst(b *Breakpoint) error {
	knowsFile := false
	for _, m := range c.session.Modules() {
		known, err := c.resolveIn(b, m)
		if fault.CodeOf(err) == fault.Interrupted || errors.Is(err, errIndirect) && b.Pending() {
			return err
		}
		c.warnUnsearched(b, m, err)
		knowsFile = knowsFile || known
	}
	b.searched = c.session.Modules()
	if knowsFile && b.Pending() {
		return fault.NoSymbol.Errorf("%s has no code at or after line %d", b.location.file, b.location.line)
	}
	return nil
}

// resolveAll updates the sites after modules were loaded or unloaded.
func (c *Controller) resolveAll() error {
	for _, b := range c.breakpoints {
		if b.Kind == Watch {
			continue
		}
		for _, m := range b.unsearched(c.session.Modules()) {
			_, err := c.resolveIn(b, m)
			if fault.CodeOf(err) == fault.Interrupted {
				return err
			}
			b.searched = append(b.searched, m)
			c.warnUnsearched(b, m, err)
		}
	}
	return nil
}

// unsearched forgets the modules that have gone, and returns those that are new.
func (b *Breakpoint) unsearched(modules []*program.Module) []*program.Module {
	if n := len(b.searched); n <= len(modules) && slices.Equal(b.searched, modules[:n]) {
		return modules[n:]
	}
	searched := map[*program.Module]bool{}
	for _, m := range b.searched {
		searched[m] = true
	}
	var fresh []*program.Module
	old := b.sites
	b.searched, b.sites = nil, map[*program.Module][]Site{}
	for _, m := range modules {
		if !searched[m] {
			fresh = append(fresh, m)
			continue
		}
		b.searched = append(b.searched, m)
		if sites, ok := old[m]; ok {
			b.sites[m] = sites
		}
	}
	return fresh
}

// warnUnsearched reports an error in one library as a warning, so that the others are still searched.
func (c *Controller) warnUnsearched(b *Breakpoint, m *program.Module, err error) {
	if err != nil && !errors.Is(err, fault.MissingFile) {
		c.session.Monitor.Warnf("no breakpoint for %s in %s: %v", b.Location, m.Label, err)
	}
}

func (c *Controller) resolveIn(b *Breakpoint, m *program.Module) (knowsFile bool, err error) {
	l := b.location
	if l.key == "" {
		if l.absolute && m == c.session.Modules()[0] {
			b.sites[m] = []Site{{Address: l.address}}
		} else if l.module == m.Path+"\x00"+m.BuildID {
			b.sites[m] = []Site{c.siteOf(m, debuginfo.Site{Address: l.address})}
		}
		return false, nil
	}
	result, err := c.search(l, m)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(result.sites, func(s debuginfo.Site) bool { return s.Indirect }) {
		return false, fault.Unsupported.Errorf("%s is %w; break at a caller, or at one implementation by its own name", b.Location, errIndirect)
	}
	for _, site := range result.sites {
		b.sites[m] = append(b.sites[m], c.siteOf(m, site))
	}
	return result.knowsFile, nil
}

func (c *Controller) search(l *location, m *program.Module) (result siteResult, err error) {
	info, err := m.Info()
	if err != nil {
		return result, err
	}
	key := siteKey{info, m.Label, l.key}
	if known, ok := c.found[key]; ok {
		return known, nil
	}
	if l.file != "" {
		result.sites, result.knowsFile, err = info.Lines.LineSites(l.file, l.line)
	}
	for i := 0; i < len(l.functions) && len(result.sites) == 0 && err == nil; i++ {
		// A place that does not name this module can only be a source file.
		query := l.functions[i]
		result.sites, err = info.Lines.FunctionSites(query, slices.DeleteFunc(slices.Clone(query.Places), m.IsCalled))
	}
	if err == nil {
		c.found[key] = result
	}
	return result, err
}

// symbolIn returns the address of a module's function, from its symbols alone, or 0.
func symbolIn(m *program.Module, name string) uint64 {
	if file, err := m.Open(); err == nil {
		for _, symbol := range file.Symbols().Named(name) {
			if symbol.Kind == object.Function {
				return m.Bias + symbol.Value
			}
		}
	}
	return 0
}

func (c *Controller) mainSite() (Site, error) {
	executable := c.session.Modules()[0]
	entry := symbolIn(executable, "main")
	if entry == 0 {
		return Site{}, fault.NoSymbol.Errorf("%s has no symbol for main; set a breakpoint and `continue`", executable.Label)
	}
	site, err := c.bodySite(entry)
	if err != nil {
		return Site{}, fmt.Errorf("finding the start of main: %w", err)
	}
	return site, nil
}

// bodySite returns the place after the prologue of the function that starts at entry.
func (c *Controller) bodySite(entry uint64) (Site, error) {
	m, info := c.session.InfoAt(entry)
	if info == nil {
		return Site{Address: entry}, nil
	}
	site, err := info.Lines.BodySite(entry - m.Bias)
	return c.siteOf(m, site), err
}
