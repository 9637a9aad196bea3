package linux

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// A module stands for one load of a file. The next library often gets the same addresses, the same
// link map and the same TLS id, so none of those identifies a load. glibc's serial number does.

// transitionError says that a library is being loaded or unloaded. Its code is NotReady. It also matches
// MissingFile, so that a search through all modules passes over this one.
type transitionError struct{ name string }

func (e transitionError) Error() string { return fmt.Sprintf("%s is being loaded or unloaded", e.name) }
func (transitionError) Unwrap() []error { return []error{fault.NotReady, fault.MissingFile} }

// readSerials returns the serial number of each entry, by its address. A core needs none.
func (p *program) readSerials(links []loaded.LinkMap) map[uint64]uint64 {
	if !p.live {
		return nil
	}
	for _, m := range []*module{p.started, p.loader} {
		i := slices.IndexFunc(links, func(link loaded.LinkMap) bool { return m != nil && link.Dynamic == m.dynamic() })
		if p.serialField == 0 && i >= 0 {
			p.serialField = loaded.FindSerial(p.process, links[i].Addr, m.image)
		}
	}
	serials := make(map[uint64]uint64, len(links))
	for _, link := range links {
		serials[link.Addr] = p.serialField.Read(p.process, link.Addr)
	}
	return serials
}

// isGone reports whether a library has been unloaded.
func (p *program) isGone(m *module) bool {
	if m.permanent || !p.live || m.checkedAt == p.epoch {
		return false
	}
	if !m.isLoaded() {
		if p.extensible { // extend did not look at this module
			p.extensible, p.listedAt = false, p.epoch-1
		}
		return true
	}
	m.checkedAt = p.epoch
	return false
}

// isLoaded reads the process to see that this load has not ended. It needs no lock.
func (m *module) isLoaded() bool {
	process := m.program.process
	if !m.image.IsStillMapped(process) { // dlclose unmaps a library before it unlinks it
		return false
	}
	if m.link.Addr == 0 {
		return true
	}
	link, _, err := loaded.ReadLinkMap(process, m.link.Addr, m.Namespace)
	if err != nil || link != m.link || !loaded.IsLinked(process, link.Addr) {
		return false
	}
	if m.program.serialField != 0 { // even a serial of 0 counts: it was read while the next load was filling in the entry
		return m.program.serialField.Read(process, link.Addr) == m.serial
	}
	name, _ := loaded.String(process, link.Name)
	return name == m.linkName
}

// loadedModule checks one module, in a time that does not depend on how many there are.
func (p *program) loadedModule(public *backend.Module) (*module, error) {
	m := p.byPublic[public]
	if m != nil && !p.static && (p.debug == 0 || m.link.Addr == 0 || p.isGone(m)) {
		// The loader may have made progress.
		if err := p.list(); err != nil {
			return nil, err
		}
		m = p.byPublic[public]
	}
	switch {
	case m == nil || p.static && p.isGone(m):
		return nil, fault.NoSymbol.Errorf("%s is no longer loaded", public.Path)
	case m.unmapped:
		return nil, transitionError{m.name()}
	}
	return m, nil
}

// checkStage fails while dlopen has yet to bring a library to a stage. Where the C library does not tell, it passes.
func (p *program) checkStage(m *module, want loaded.Stage) error {
	if m.permanent || m.link.Addr == 0 || m.stage >= want {
		return nil
	}
	executable := p.modules[0]
	if p.stageField == nil {
		field, ok := loaded.FindStage(p.process, executable.link.Addr, executable.image)
		if !ok {
			m.stage = loaded.Initialized
			return nil
		}
		p.stageField = &field
	}
	stage, err := p.stageField.Read(p.process, m.link.Addr)
	if err != nil || stage >= want {
		m.stage = max(stage, want)
		return nil
	}
	if own, _ := p.stageField.Read(p.process, executable.link.Addr); own != loaded.Initialized {
		return nil // exit is calling every module's destructors
	}
	return fault.NotReady.Errorf("%v", transitionError{m.name()})
}
