package tracee

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// traps is the breakpoint instructions that tlv has written into the process.
type traps struct {
	process  *process
	original map[uint64][]byte // the bytes that each one replaced
}

func (s *traps) insert(addr uint64) error {
	original := make([]byte, len(Host.Debug.Trap))
	if err := s.process.memory.Read(addr, original); err != nil {
		return err
	}
	if err := s.process.memory.Write(addr, Host.Debug.Trap); err != nil {
		return err
	}
	s.original[addr] = original
	return nil
}

func (s *traps) remove(addr uint64) error {
	original := s.original[addr]
	delete(s.original, addr)
	return restore(s.process.memory, addr, original)
}

// restore puts an instruction back, unless its library has been unloaded meanwhile.
func restore(memory *Memory, addr uint64, original []byte) error {
	found := make([]byte, len(original))
	if mapped := memory.Read(addr, found) == nil; !mapped || !bytes.Equal(found, Host.Debug.Trap) {
		return nil
	}
	return memory.Write(addr, original)
}

// clearPath removes the traps from pc to the last of a sequence's exits, and inserts traps at those.
func (s *traps) clearPath(pc uint64, exits []uint64) (undo func() error, err error) {
	end := pc + 1
	if exits != nil {
		end = exits[len(exits)-1]
	}
	var removed, inserted []uint64
	for addr := pc; addr < end; addr++ {
		if s.original[addr] != nil {
			err = errors.Join(err, s.remove(addr))
			removed = append(removed, addr)
		}
	}
	for _, addr := range exits {
		if s.original[addr] == nil && addr != pc {
			err = errors.Join(err, s.insert(addr))
			inserted = append(inserted, addr)
		}
	}
	return func() (err error) {
		for _, addr := range inserted {
			err = errors.Join(err, s.remove(addr))
		}
		for _, addr := range removed {
			err = errors.Join(err, s.insert(addr))
		}
		if s.process.memory.Check() != nil {
			return nil // the program was killed, and its traps went with it
		}
		return err
	}, err
}

func (s *traps) cleanCopy(pid int) error {
	memory, err := OpenMemory(pid)
	if err != nil {
		if !procfs.Alive(pid, pid) {
			return nil
		}
		return Refusal(pid, 0, err)
	}
	defer memory.Close()
	memory.tracees = func() []ptrace.Thread { return []ptrace.Thread{ptrace.Thread(pid)} }
	for addr, original := range s.original {
		err = errors.Join(err, restore(memory, addr, original))
	}
	return err
}

// code returns the program's own instructions at addr, as far as a step needs and they are mapped.
func (s *traps) code(addr uint64) []byte {
	code, err := disasm.Fetch(s.process.memory.Read, addr, 4*disasm.LongestSequence)
	if err != nil {
		return nil
	}
	s.Hide(addr, code)
	return code
}

// Hide replaces the traps in buf, which was read at addr, with the program's own bytes.
func (s *traps) Hide(addr uint64, buf []byte) {
	for at, original := range s.original {
		for i, b := range original {
			if offset := Host.Offset(at+uint64(i), addr); offset < uint64(len(buf)) {
				buf[offset] = b
			}
		}
	}
}

// Write changes memory, and keeps the traps that are in it.
func (s *traps) Write(addr uint64, data []byte) error {
	trapped, replaced := slices.Clone(data), map[*byte]byte{}
	for at, original := range s.original {
		for i := range original {
			if offset := Host.Offset(at+uint64(i), addr); offset < uint64(len(data)) {
				trapped[offset], replaced[&original[i]] = Host.Debug.Trap[i], data[offset]
			}
		}
	}
	if err := s.process.memory.Write(addr, trapped); err != nil {
		return err
	}
	for original, b := range replaced {
		*original = b
	}
	return nil
}
