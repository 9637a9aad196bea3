package tls_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/tlv/tlv/tls"
)

// Real processes and cores are read in the tests of internal/target/linux.

func TestExecutableBlockIsTheNearestAlignedOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		segment := elf.ProgHeader{Vaddr: random.Uint64N(1 << 30), Memsz: 1 + random.Uint64N(5000), Align: 1 << random.IntN(14)}
		for _, machine := range []elf.Machine{elf.EM_AARCH64, elf.EM_X86_64} {
			runtime, _ := tls.New(noMemory{}, machine, 0x1000)
			p, err := runtime.Place(tls.Module{Segment: segment, Executable: true})
			gap := p.Offset - 16
			if machine == elf.EM_X86_64 {
				gap = -p.Offset - int64(segment.Memsz)
			}
			if err != nil || !p.Static || gap < 0 || gap >= int64(segment.Align) || (uint64(p.Offset)-segment.Vaddr)%segment.Align != 0 {
				t.Fatalf("%v: %+v is placed at %+v, %v", machine, segment, p, err)
			}
		}
	}
}

func TestOtherMachine(t *testing.T) {
	if _, err := tls.New(noMemory{}, elf.EM_RISCV, 0); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

// words is memory from address 0, in which every 2 bytes of fuzzed data make a word.
type words []byte

func (words) Symbol(string) (uint64, bool) { return 0, false }

func (w words) ReadMemory(addr uint64, buf []byte) error {
	if addr >= 1<<16 {
		return errors.New("not mapped")
	}
	clear(buf)
	for i := 0; i+8 <= len(buf); i += 8 {
		if at := int(addr)/4 + i/4; at < len(w) {
			copy(buf[i:i+2], w[at:])
		}
	}
	return nil
}

// FuzzDamagedMemory checks that a lookup ends, and that it gives an address or an error but never both.
func FuzzDamagedMemory(f *testing.F) {
	const debug, linkMap, tp = 0x10, 0x40, 0x100
	for _, loader := range []map[int]uint16{{linkMap + 40: linkMap}, {linkMap + 56: 56}} {
		seed := make([]byte, 256)
		loader[debug+8], loader[linkMap+24], loader[tp], loader[tp+8] = linkMap, linkMap, tp, 0x200
		loader[linkMap+64], loader[linkMap+72], loader[linkMap+80], loader[linkMap+88] = 0x300, 8, 8, 8
		for addr, word := range loader {
			binary.LittleEndian.PutUint16(seed[addr/4:], word)
		}
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, data []byte, arm64 bool) {
		runtime, _ := tls.New(words(data), map[bool]elf.Machine{true: elf.EM_AARCH64, false: elf.EM_X86_64}[arm64], debug)
		module := tls.Module{LinkMap: linkMap, Segment: elf.ProgHeader{Vaddr: 0x300, Filesz: 8, Memsz: 8, Align: 8}}
		if placement, err := runtime.Place(module); err == nil {
			if block, err := runtime.Block(tp, placement); err != nil && block.Address != 0 {
				t.Errorf("block %+v, %v", block, err)
			}
		}
		if v, err := runtime.Emulated(tp, 0x180, func() (uint32, error) { return 1, nil }); (err == nil) == (v.Address == 0) {
			t.Errorf("emulated %+v, %v", v, err)
		}
		_, _ = runtime.Thread(tp)
	})
}
