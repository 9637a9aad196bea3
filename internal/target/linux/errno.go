package linux

import (
	"debug/elf"
	"errors"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
	"github.com/tlv/tlv/tls"
)

// errnoPlace is where every thread has its errno.
type errnoPlace struct {
	module *module // nil if offset counts from the thread pointer
	offset int64
	origin string
}

func (p *program) errno(tid int, trail *backend.Trail) (uint64, error) {
	if p.errnoAt == nil {
		place, err := p.findErrno(tid)
		if err != nil {
			return 0, err
		}
		p.errnoAt = &place
	}
	place := p.errnoAt
	var base uint64
	var err error
	if place.module != nil {
		base, err = p.block(tid, place.module, trail)
	} else {
		base, err = p.begin(tid, trail)
	}
	if err != nil {
		return 0, err
	}
	trail.Addf("offset", "%+d %s", place.offset, place.origin)
	return base + uint64(place.offset), nil
}

func (p *program) findErrno(tid int) (errnoPlace, error) {
	tp, err := p.begin(tid, nil)
	if err != nil {
		return errnoPlace{}, err
	}
	thread, err := p.runtime.Thread(tp)
	switch {
	case err == nil && thread.Errno != 0:
		return errnoPlace{offset: int64(thread.Errno - tp), origin: "from the thread pointer (a field of musl's struct pthread)"}, nil
	case errors.Is(err, tls.ErrNotReady):
		return errnoPlace{}, coded(err)
	case p.static:
		return p.findStaticErrno()
	}
	if err := p.list(); err != nil {
		return errnoPlace{}, err
	}
	var missing error
	for _, m := range append(p.cLibrary(), p.modules...) {
		if symbol, ok := m.image.Lookup("errno"); ok && symbol.Type == elf.STT_TLS {
			return errnoPlace{m, int64(symbol.Value), "in the block (from the dynamic symbol errno)"}, nil
		}
		if missing == nil && !p.live && !m.executable && (m.TLSSize > 0 || m.image.Headers == nil) {
			_, missing = m.open()
		}
	}
	if missing != nil {
		return errnoPlace{}, fault.CodeOf(missing).Errorf("finding errno takes the C library's file: %w", missing)
	}
	return errnoPlace{}, fault.NoSymbol.Errorf("no loaded library defines errno")
}

func (p *program) findStaticErrno() (errnoPlace, error) {
	m := p.started
	file, err := m.open()
	if err != nil {
		return errnoPlace{}, err
	}
	if symbol, ok := m.symbol("errno", object.ThreadLocal); ok {
		return errnoPlace{m, int64(symbol.Value), "in the block (from the symbol errno)"}, nil
	}
	word := func(addr uint64) (uint64, error) { return loaded.Word(m, addr) }
	for _, h := range m.image.Headers {
		if h.Type != elf.PT_LOAD || h.Flags&elf.PF_X == 0 {
			continue
		}
		if offset, ok := disasm.ErrnoOffset(file.Arch(), file.BytesAt(h.Vaddr), m.Bias+h.Vaddr, word); ok {
			return errnoPlace{offset: offset, origin: "from the thread pointer (where glibc's system calls store their errors)"}, nil
		}
	}
	return errnoPlace{}, fault.NoSymbol.Errorf("%s has no symbol errno, and its code does not show where that is", m.name())
}
