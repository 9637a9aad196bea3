package heap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/target/backend"
)

func TestRangesAgreeWithSets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sample := func() ranges {
		regions := make([]backend.Region, random.IntN(6))
		for i := range regions {
			start := random.Uint64N(56)
			regions[i] = region(start, start+random.Uint64N(8))
		}
		return rangesOf(regions)
	}
	bits := func(rs ranges) (set uint64) {
		for _, r := range rs {
			set |= 1<<r.End - 1<<r.Start
		}
		return set
	}
	for range 2000 {
		a, b := sample(), sample()
		if bits(a.intersect(b)) != bits(a)&bits(b) || bits(a.subtract(b)) != bits(a)&^bits(b) {
			t.Fatalf("%v and %v: common %v, rest %v", a, b, a.intersect(b), a.subtract(b))
		}
	}
}

// However an extent is cut into pieces, each address lies in its own block, with that block's state.
func TestPiecesAgreeWithRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var runs []Run
		var free []uint64
		want := map[uint64]Run{}
		for at := uint64(64); at < 2000; at = runs[len(runs)-1].End() {
			r := Run{Start: at, Size: 1 + random.Uint64N(90), Count: 1 + random.Uint64N(5), State: Live}
			runs = append(runs, r)
			for i := range r.Count {
				block := r.slice(i, 1)
				if random.IntN(3) == 0 {
					block.State, free = Free, append(free, block.Start)
				}
				for addr := block.Start; addr < block.End(); addr++ {
					want[addr] = block
				}
			}
		}
		extents, err := ExtentsOf(slices.Clone(runs), free)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range extents {
			next := make(chan uint64, 1)
			next <- e.Start
			for start := e.Start; start < e.End; {
				p := piece{start: start, end: min(start+1+random.Uint64N(200), e.End), extent: e, from: next, to: next}
				var matches []Match
				for ; start < p.end; start++ {
					matches = append(matches, Match{Address: start})
				}
				matches = matches[:random.IntN(2)*len(matches)] // with none, the piece is skipped
				p.setBlocks(&Window{}, matches)
				for _, m := range matches {
					if m.block.Run != want[m.Address] {
						t.Fatalf("%#x is in %+v, want %+v", m.Address, m.block.Run, want[m.Address])
					}
				}
				start += random.Uint64N(2) * random.Uint64N(300) // a hole
			}
		}
	}
}
