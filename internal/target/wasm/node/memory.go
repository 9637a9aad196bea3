package node

import (
	"io"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/wasm"
	"github.com/tlv/tlv/internal/target/wasm/wasmdump"
)

func (p *process) memory() (*frame, error) {
	switch {
	case !p.Paused():
		return nil, errRunning
	case p.stop.memory == nil:
		return nil, fault.NotReady.Errorf("every thread is idle, and the inspector gives a module's memory only to one that runs its code")
	}
	return p.stop.memory, nil
}

// ReadMemory implements backend.Memory.
func (p *process) ReadMemory(addr uint64, buf []byte) error {
	memory, err := p.memory()
	if err != nil {
		return err
	}
	return memory.ReadMemory(addr, buf)
}

// WriteMemory implements backend.MemoryWriter.
func (p *process) WriteMemory(addr uint64, data []byte) error {
	memory, err := p.memory()
	if err != nil {
		return err
	}
	return memory.WriteMemory(addr, data)
}

// Dump implements backend.Dumper.
func (p *process) Dump(w io.WriteSeeker, tlsOnly bool) error {
	if tlsOnly {
		return fault.Unsupported.Errorf("what a wasm coredump leaves out reads as zeros, so it must hold all memory; leave out -tls")
	}
	memory, err := p.memory()
	if err != nil {
		return err
	}
	all := make([]uint32, len(p.File.Globals()))
	for i := range all {
		all[i] = uint32(i)
	}
	instances := slices.Clone(p.stop.instances)
	for i := range instances {
		if f := p.stop.frames[instances[i].ID]; f != nil {
			instances[i].Globals, err = f.globals(all)
			if err != nil {
				return err
			}
		}
	}
	return wasmdump.Write(w, p.File, wasm.Snapshot{Memory: memory, Instances: instances}, p.monitor)
}
