package glibc

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
)

// The sample is a static program of one thread: a page of data, and then the main arena's chunks.
const (
	sampleBase = 0x400000
	sampleTop  = sampleBase + 2*word + fastBins*word // the arena is at the base
	sampleTLS  = sampleBase + pageSize - word
	sampleHeap = sampleBase + pageSize
	sampleEnd  = sampleHeap + 2*pageSize
)

// sample is a backend.Process, Loader and AddressSpace.
type sample struct {
	backend.Process
	memory []byte
	// records are the addresses of the words that malloc wrote, and headers those of the chunks' sizes.
	records, headers []uint64
	used             uint64
}

func (s *sample) put(addr, value uint64) {
	binary.LittleEndian.PutUint64(s.memory[addr-sampleBase:], value)
	s.records = append(s.records, addr)
}

func newSample() *sample {
	s := &sample{memory: make([]byte, sampleEnd-sampleBase)}
	s.put(sampleTop+lastBinAt, sampleTop+lastBinAt-chunkHeader)
	s.put(sampleTop+lastBinAt+word, sampleTop+lastBinAt-chunkHeader)
	s.put(sampleTop+nextAt, sampleBase)
	s.put(sampleTop+attachedAt+word, sampleEnd-sampleHeap)
	next := uint64(sampleHeap)
	add := func(size, flags uint64) (block uint64) {
		s.put(next+word, size|flags)
		s.headers, block, next = append(s.headers, next+word), next+chunkHeader, next+size
		return block
	}
	const cacheSize = 0x290
	cache := add(cacheSize, previousInUse)
	s.put(sampleTLS, cache)
	s.used = cacheSize
	var cached, fast uint64
	for range 5 {
		block := add(minChunk, previousInUse)
		s.put(block, cached^block>>12)
		cached, block = block, add(minChunk+alignment, previousInUse)
		s.put(block, fast^block>>12)
		fast = block - chunkHeader
		add(256, previousInUse)
		s.put(next, 256)
		add(96, 0)
		s.used += 96
	}
	s.put(cache, 5)
	s.put(cache+2*smallBins, cached)
	s.put(sampleTop-(fastBins-1)*word, fast)
	s.put(sampleTop, next)
	add(sampleEnd-next, previousInUse)
	return s
}

func (s *sample) Arch() *machine.Arch { return machine.AMD64 }

func (s *sample) ReadMemory(addr uint64, buf []byte) error {
	if addr < sampleBase || addr > sampleEnd || uint64(len(buf)) > sampleEnd-addr {
		return fault.Unreadable.Errorf("%#x is not mapped", addr)
	}
	copy(buf, s.memory[addr-sampleBase:])
	return nil
}

func (s *sample) Modules() ([]*backend.Module, error) {
	return []*backend.Module{{Path: "sample", Start: sampleBase, End: sampleHeap, TLSSize: word}}, nil
}

func (s *sample) ThreadPointer(int) (backend.ThreadPointer, error) {
	return backend.ThreadPointer{Value: sampleTLS + word}, nil
}

func (s *sample) Block(int, *backend.Module, *backend.Trail) (uint64, error) { return sampleTLS, nil }

func (s *sample) Mappings() ([]backend.Mapping, error) {
	return []backend.Mapping{{Start: sampleBase, End: sampleEnd, Read: true, Write: true, Present: sampleEnd - sampleBase}}, nil
}

func (s *sample) Populated(m backend.Mapping) ([]backend.Region, error) {
	return []backend.Region{{Start: m.Start, End: m.End}}, nil
}

// walk returns the main arena's usage, which is zero if it is not found, and checks that each address is in its block.
func (s *sample) walk(t *testing.T) (usage heap.Usage, damaged bool) {
	t.Helper()
	p := program.New(&backend.Target{Process: s, Loader: s, Space: s}, nil)
	if err := p.Refresh(); err != nil {
		t.Fatal(err)
	}
	h, err := heap.New(p, nil, []backend.Thread{{ID: 1}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	m := &malloc{Heap: h, module: p.Modules()[0]}
	if found, err := m.load(); !found || err != nil {
		return heap.Usage{}, true
	}
	main := m.arenas[0]
	if usage, err = h.Usage(main.Arena); err != nil {
		t.Fatal(err)
	}
	var size uint64
	for _, segment := range main.segments {
		size += segment.end - segment.start
	}
	if counted := usage.Used + usage.Free + usage.Unknown; counted > size+word {
		t.Fatalf("%d bytes are counted in an arena of %d", counted, size)
	}
	return usage, len(h.Warnings())+len(main.AllDamage()) > 0
}

// Whatever word is overwritten, the walk ends. After an overflow into a header, it is right or says that it is not.
func TestDamagedHeaps(t *testing.T) {
	sound := newSample()
	want, damaged := sound.walk(t)
	if damaged || want.Used != sound.used || want.Used+want.Free != sampleEnd-sampleHeap {
		t.Fatalf("the sound heap has %+v, want %d bytes used", want, sound.used)
	}
	for _, header := range sound.headers {
		for _, value := range []uint64{0, 1, fencepost, fencepost | previousInUse, 0x4141414141414141, 1 << 40, ^uint64(14)} {
			s := newSample()
			s.put(header, value)
			if got, damaged := s.walk(t); !damaged && (got.Used != want.Used || got.Free != want.Free) {
				t.Errorf("with %#x at %#x, %d bytes are used and %d free, and nothing is damaged", value, header, got.Used, got.Free)
			}
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		s := newSample()
		for range 1 + random.IntN(3) {
			place := func() uint64 { return sound.records[random.IntN(len(sound.records))] }
			values := []uint64{0, random.Uint64(), random.Uint64N(300), place(), place() + word, place() ^ sampleHeap>>12}
			s.put(place(), values[random.IntN(len(values))])
		}
		s.walk(t)
	}
}

// FuzzWalk overwrites words of a sound heap. Each change is the index of a word, in two bytes, and its value.
func FuzzWalk(f *testing.F) {
	for _, addr := range newSample().records {
		f.Add(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint16(nil, uint16((addr-sampleBase)/word)), flagNonContiguous|addr))
	}
	f.Fuzz(func(t *testing.T, changes []byte) {
		s := newSample()
		for change := range slices.Chunk(changes, 2+word) {
			if len(change) == 2+word {
				offset := uint64(binary.LittleEndian.Uint16(change)) * word % (sampleEnd - sampleBase)
				s.put(sampleBase+offset, binary.LittleEndian.Uint64(change[2:]))
			}
		}
		s.walk(t)
	})
}
