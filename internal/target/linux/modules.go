package linux

import (
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// list brings the modules up to date. Where extend cannot, it costs at least a walk of the link map.
func (p *program) list() error {
	listed := p.links != nil
	if listed && (p.static || p.listedAt == p.epoch) || p.extend() {
		return nil
	}
	hasChanged := func(m *module) bool { return m.unmapped && p.live || p.isGone(m) }
	if listed && len(p.links) > 0 && slices.Equal(p.walk(), p.links) && !slices.ContainsFunc(p.modules, hasChanged) {
		p.listedAt, p.extensible = p.epoch, p.isExtensible()
		return nil
	}
	return p.relist()
}

// walk reads as much of the link map as it can, and notes in linkErr what stopped it.
func (p *program) walk() []loaded.LinkMap {
	links := []loaded.LinkMap{}
	if p.debug == 0 {
		return links
	}
	var global uint64
	if p.loader != nil {
		global = p.loader.export("_rtld_global")
	}
	found, err := loaded.Walk(p.process, p.debug, global)
	p.linkErr = err
	return append(links, found...)
}

// steadyWalk repeats a walk of a running process until two agree. One that strays into a freed
// entry would lose the libraries after it.
func (p *program) steadyWalk() []loaded.LinkMap {
	const maxWalks = 16
	links := p.walk()
	for n := 1; n < maxWalks && p.isRunning(); n++ {
		previous := links
		links = p.walk()
		if p.linkErr == nil && slices.Equal(links, previous) {
			break
		}
	}
	return links
}

func (p *program) isRunning() bool { return p.live && p.process.Epoch() != p.epoch }

func (p *program) relist() error {
	if !p.static && p.debug == 0 {
		mappings, err := p.process.Mappings()
		if err != nil {
			return err
		}
		p.debug = p.findDebug(mappings)
	}
	// The serial numbers come first: if one still holds at the end, all that was read since is of that load.
	links := p.steadyWalk()
	serials := p.readSerials(links)
	mappings, err := p.process.Mappings()
	if err != nil {
		return err
	}
	// A running process changes its list under the reader, which is not corruption.
	if p.linkErr != nil && !p.isRunning() {
		p.options.Monitor.Warnf("%v; libraries are listed from the mappings, and their thread-locals may be out of reach", p.linkErr)
	}

	known := map[uint64]*module{} // by dynamic section, which no two modules share
	for _, m := range append(slices.Clone(p.modules), p.started, p.loader) {
		if m != nil && !m.unmapped && !p.isGone(m) {
			known[m.dynamic()] = m
		}
	}
	modules := p.linkedModules(links, serials, mappings, known)
	if len(modules) == 0 {
		modules = []*module{p.started}
	}
	if len(links) == 0 || p.linkErr != nil {
		modules = p.addMapped(modules, mappings, known)
	}
	p.links, p.listedAt = links, p.epoch
	p.publish(modules)
	p.extensible = p.isExtensible()
	return nil
}

// linkedModules joins the entries of the link map with what memory shows of their files.
func (p *program) linkedModules(links []loaded.LinkMap, serials map[uint64]uint64, mappings addressSpace, known map[uint64]*module) (modules []*module) {
	seen := map[uint64]bool{0: true}
	for i, link := range links {
		if seen[link.Dynamic] { // each namespace lists the one loader
			continue
		}
		seen[link.Dynamic] = true
		name, _ := loaded.String(p, link.Name) // the mapping names it too
		if name == "" && i > 0 && link.Bias == p.auxv[atLoaderBase] {
			name = p.interpreter() // it lies in the executable's first page, which a core may lack
		}
		m := known[link.Dynamic]
		if i == 0 && p.loader != p.started {
			m = p.started
		}
		isNew := m == nil
		if isNew {
			m = p.linkedModule(link, name, i == 0, mappings)
		}
		if isNew || m.link.Addr == 0 { // a known module keeps its number, since the entry may be the next load's by now
			m.serial = serials[link.Addr]
		}
		if isNew || m.link != link || m.linkName != name { // callers may be reading a module that is listed already
			m.link, m.linkName, m.Namespace, m.executable = link, name, link.Namespace, i == 0
		}
		if isNew && p.isRunning() && !m.isLoaded() {
			links[i] = loaded.LinkMap{} // so that the next walk differs, even if the entry is reused
			continue                    // it has gone meanwhile, and even its name may be another's
		}
		modules = append(modules, m)
		if p.loader == nil && link.Bias == p.auxv[atLoaderBase] && i > 0 {
			p.loader = m
		}
	}
	// dlopen appends to the list, so all that precedes the loader came with the program.
	for _, m := range modules[:slices.Index(modules, p.loader)+1] {
		m.permanent = true
	}
	return modules
}

func (p *program) linkedModule(link loaded.LinkMap, name string, executable bool, mappings addressSpace) *module {
	matches := func(image *loaded.Image) bool { return image.Bias == link.Bias && image.Dynamic() == link.Dynamic }
	image, err := loaded.At(p.process, link.Bias)
	if err != nil || !matches(image) {
		image = mappings.imageAround(p.process, link.Dynamic, matches)
	}
	m := p.newModule(image, mappings, link.Dynamic, name)
	m.link, m.Namespace, m.executable, m.Bias = link, link.Namespace, executable, link.Bias
	switch {
	case image != nil:
	case p.live || mappings.index(link.Dynamic) < 0:
		m.unmapped, m.Start, m.End = true, 0, 0
	default:
		header, _ := loaded.ReadHeader(p.process, link.Bias) // a core may lack that too
		m.takeHeadersFromFile(header)
	}
	return m
}

// addMapped appends the files that the mappings show and the link map did not.
func (p *program) addMapped(modules []*module, mappings addressSpace, known map[uint64]*module) []*module {
	images := mappings.images(p.process)
	if vdso, err := loaded.At(p.process, p.auxv[atVDSO]); err == nil {
		images = append(images, vdso)
	}
	listed := map[uint64]bool{}
	for _, m := range modules {
		listed[m.Start] = true
	}
	for _, image := range images {
		start, _ := image.Extent()
		if listed[start] {
			continue
		}
		listed[start] = true
		m := known[image.Dynamic()]
		if m == nil || m.Start != start || m.BuildID != image.BuildID {
			m = p.newModule(image, mappings, start, "")
		}
		modules = append(modules, m)
	}
	if !p.live {
		modules = p.addUnidentified(modules, mappings)
	}
	return modules
}

// addUnidentified appends the libraries of which a core has only the names, so that a
// variable of theirs is not reported as nonexistent.
func (p *program) addUnidentified(modules []*module, mappings addressSpace) []*module {
	for _, code := range mappings {
		listed := func(m *module) bool { return m.mapping.Path == code.Path }
		if !code.Exec || code.Path == "" || code.Shared || slices.ContainsFunc(modules, listed) {
			continue
		}
		m := p.newModule(nil, mappings, code.Start, "")
		m.fileErr = fault.MissingFile.Errorf("the core has lost the headers of %s and the loader's list, so no file can be matched with it", m.Path)
		modules = append(modules, m)
	}
	return modules
}

func (p *program) publish(modules []*module) {
	p.modules, p.symbols = modules, map[string]uint64{}
	p.byPublic = make(map[*backend.Module]*module, len(modules))
	for _, m := range modules {
		p.byPublic[&m.Module] = m
	}
}

// moduleAt returns the module that occupies addr, or nil.
func (p *program) moduleAt(addr uint64) *module { return moduleAmong(p.modules, addr) }

func moduleAmong(modules []*module, addr uint64) *module {
	for _, m := range modules {
		if m.image.Holds(addr) || m.image.Headers == nil && m.Start <= addr && addr < m.End {
			return m
		}
	}
	return nil
}
