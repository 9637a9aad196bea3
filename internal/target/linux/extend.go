package linux

import (
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// extend brings the modules up to date in a time that does not depend on how many there are, if it can prove that
// none has gone. glibc only appends to its list, so that is so if the last module is still the same load, and the
// loader's count has grown by just the entries after it.
func (p *program) extend() bool {
	if !p.extensible {
		return false
	}
	last := p.modules[len(p.modules)-1]
	links, ok := loaded.Appended(p.process, p.debug, p.loader.export("_rtld_global"), last.link.Addr, len(p.links))
	if !ok || !last.isLoaded() || len(links) > 0 && p.isRunning() {
		return false
	}
	modules, ok := p.appendedModules(links)
	if !ok {
		return false
	}
	for _, m := range modules {
		p.byPublic[&m.Module] = m
		clear(p.symbols)
	}
	p.modules, p.links, p.listedAt = append(p.modules, modules...), append(p.links, links...), p.epoch
	return true
}

// isExtensible is false for the C libraries without serial numbers, and during start-up, when
// glibc's loader comes second and has yet to move its own entry.
func (p *program) isExtensible() bool {
	return p.serialField != 0 && p.linkErr == nil && len(p.modules) == len(p.links) && slices.Index(p.modules, p.loader) > 1 &&
		!slices.ContainsFunc(p.modules, func(m *module) bool { return m.unmapped || m.Namespace != 0 })
}

// appendedModules describes new entries of a process that stands still. It fails if that takes a list of all mappings.
func (p *program) appendedModules(links []loaded.LinkMap) (modules []*module, ok bool) {
	finder, canFind := p.process.(backend.MappingFinder)
	for _, link := range links {
		if !canFind {
			return nil, false
		}
		mapping, found := finder.FindMapping(link.Dynamic)
		name, err := loaded.String(p, link.Name)
		if !found || err != nil {
			return nil, false
		}
		m := p.linkedModule(link, name, false, addressSpace{mapping})
		if m.unmapped {
			return nil, false
		}
		m.linkName, m.serial = name, p.serialField.Read(p.process, link.Addr)
		modules = append(modules, m)
	}
	return modules, true
}
