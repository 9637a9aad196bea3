package live

import (
	"errors"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

const (
	// PageSize is the unit in which memory is copied and cached.
	PageSize = 4096
	// cachedPages bounds the cache at 16 MiB.
	cachedPages = 4096
)

// ReadMemory fills buf. While the process runs, what it reads can be torn.
func (p *Process) ReadMemory(addr uint64, buf []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == nil {
		if err := p.memory.Read(addr, buf); err != nil {
			return err
		}
		return p.memory.Check()
	}
	if !p.readCached(addr, buf) {
		if err := p.memory.Read(addr, buf); err != nil {
			return err
		}
	}
	p.group.Traps.Hide(addr, buf)
	return nil
}

// readCached serves a read that lies within one page.
func (p *Process) readCached(addr uint64, buf []byte) bool {
	start, offset := addr&^(PageSize-1), addr%PageSize
	if offset+uint64(len(buf)) > PageSize {
		return false
	}
	page := p.paused.pages[start]
	if page == nil {
		page = make([]byte, PageSize)
		if p.memory.Read(start, page) != nil {
			return false
		}
		if p.paused.pages == nil || len(p.paused.pages) >= cachedPages {
			p.paused.pages = map[uint64][]byte{}
		}
		p.paused.pages[start] = page
	}
	copy(buf, page[offset:])
	return true
}

// WriteMemory changes the process's memory.
func (p *Process) WriteMemory(addr uint64, data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.epoch++
	p.paused.pages = nil
	write := func() error { return p.group.Traps.Write(addr, data) }
	if p.group != nil {
		return p.group.Do(write)
	}
	if err := p.memory.Check(); err != nil {
		return err
	}
	if err := p.memory.Write(addr, data); !errors.Is(err, tracee.ErrNotStopped) {
		return err
	}
	if err := p.pause(p.monitor.Context()); err != nil {
		return err
	}
	return errors.Join(p.group.Do(write), p.resume())
}

// Populated implements backend.Pager. Its cost follows the pages in use, not the mapping's size.
func (p *Process) Populated(m backend.Mapping) ([]backend.Region, error) {
	return throughThread(p, func(int) ([]backend.Region, error) { return p.memory.Populated(p.monitor.Context(), m) })
}

// Unpopulated implements backend.Pager.
func (p *Process) Unpopulated(m backend.Mapping) (backend.Content, error) {
	return throughThread(p, func(int) (backend.Content, error) { return p.memory.Unpopulated(m) })
}

// Serves implements backend.Pager.
func (p *Process) Serves(m backend.Mapping) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.memory.Serves(m)
}
