package linux

import (
	"encoding/binary"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

const (
	// getAddress is the function through which all code reaches emulated variables.
	getAddress        = "__emutls_get_address"
	maxGetAddressSize = 4096
	controlPrefix     = "__emutls_v."
)

// emulationKey is the pthread key of the emulated-TLS runtime that a module calls.
type emulationKey struct {
	value  uint32
	origin string
}

func (p *program) emulated(tid int, m *module, control uint64, trail *backend.Trail) (uint64, error) {
	tp, err := p.begin(tid, trail)
	if err != nil {
		return 0, err
	}
	v, err := p.runtime.Emulated(tp, control, func() (uint32, error) {
		if m.key == nil {
			key, err := p.findKey(m)
			if err != nil {
				return 0, err
			}
			m.key = &key
		}
		return m.key.value, nil
	})
	trail.Addf("control object", "%#x in %s (emulated TLS)", control, m.name())
	switch {
	case v.Index == 0 && err == nil:
		trail.Addf("address", "%#x, kept in the control object, since the program has no threads", v.Address)
	case v.Index != 0 && m.key != nil:
		trail.Addf("pthread key", "%d (%s)", v.Key, m.key.origin)
		trail.Addf("array", "%#x, this thread's value for the key", v.Array)
	}
	if v.Slot != 0 {
		explainSlot(trail, "array slot", v.Index, v.Slot, v.Address)
	}
	return v.Address, coded(err)
}

// findKey picks among the runtimes in a process: -static-libgcc gives each module its own.
func (p *program) findKey(m *module) (emulationKey, error) {
	if err := p.list(); err != nil {
		return emulationKey{}, err
	}
	calls, err := m.image.References(getAddress)
	if err != nil {
		return emulationKey{}, err
	}
	for _, call := range calls {
		// A lazily bound slot still points into the caller.
		addr, _ := loaded.Word(p.process, call.Addr)
		if runtime := p.moduleAt(addr); runtime != nil && runtime.export(getAddress) == addr {
			return runtime.ownKey()
		}
	}
	if len(calls) == 0 {
		if m.hasRuntime() {
			return m.ownKey()
		}
		if key, ok := p.keyByDestructor(m); ok {
			return key, nil
		}
	}
	for _, runtime := range p.modules {
		if runtime.Namespace == m.Namespace && (runtime.permanent || runtime == m || len(calls) > 0) && runtime.export(getAddress) != 0 {
			return runtime.ownKey()
		}
	}
	for _, runtime := range p.modules {
		if _, err := runtime.open(); err != nil && len(calls) > 0 {
			return emulationKey{}, fmt.Errorf("the emulated-TLS runtime may be in %s: %w", runtime.name(), err)
		}
	}
	return emulationKey{}, fault.Unsupported.Errorf("the emulated-TLS runtime of %s was not found; its symbols would show it", m.name())
}

func (m *module) hasRuntime() bool {
	_, hasSymbol := m.symbol(getAddress, object.Function)
	return hasSymbol
}

// ownKey reads the key of the runtime in m, which its symbols or else its code locate.
func (m *module) ownKey() (emulationKey, error) {
	addr, origin, err := m.keyAddress()
	if err != nil {
		return emulationKey{}, err
	}
	var value [4]byte
	err = m.program.process.ReadMemory(addr, value[:])
	return emulationKey{binary.LittleEndian.Uint32(value[:]), fmt.Sprintf("at %#x in %s, %s", addr, m.name(), origin)}, err
}

func (m *module) keyAddress() (addr uint64, origin string, err error) {
	for _, name := range []string{"emutls_key", "emutls_pthread_key"} { // libgcc's, compiler-rt's
		if symbol, ok := m.symbol(name, object.Data); ok {
			return m.Bias + symbol.Value, "the symbol " + name, nil
		}
	}
	entry, size := m.function(getAddress)
	code := make([]byte, min(size, maxGetAddressSize))
	if err := m.ReadMemory(entry, code); err != nil {
		return 0, "", err
	}
	if addr, ok := disasm.EmulatedKey(m.program.process.Arch(), code, entry); ok {
		return addr, "by the code of " + getAddress, nil
	}
	return 0, "", fault.Unsupported.Errorf("the code of %s in %s does not show its pthread key; the symbols of that file would", getAddress, m.name())
}

// keyByDestructor finds a runtime that is hidden in a stripped module, if it made the only one
// of glibc's keys whose destructor is there.
func (p *program) keyByDestructor(m *module) (key emulationKey, ok bool) {
	if file, err := m.open(); err != nil || file.Symbols().HasLocals() {
		return key, false
	}
	destructors, _ := p.runtime.KeyDestructors() // without them, there is no match
	found := 0
	for i, destructor := range destructors {
		if m.image.Holds(destructor) {
			key, found = emulationKey{i, "the only key whose destructor is in " + m.name()}, found+1
		}
	}
	return key, found == 1
}
