package debuginfo

import (
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
)

// trySuggested reads the units that the file's own index names. It keeps what it finds only if no other
// unit can match as well, so an index that leaves something out only costs time. The full search
// that follows a failure meets any error again.
func (p *pairing) trySuggested() error {
	i := slices.IndexFunc(p.symbols, func(s *symbolMatches) bool { return s.wanted })
	if i < 0 || p.exhaustive {
		return nil
	}
	reader, symbol := p.owner.dwarf, p.symbols[i].symbol
	if ok, err := reader.open(); !ok {
		return err
	}
	for refs := range reader.index.Suggest(symbol.identifier, symbol.path.String()) {
		var err error
		entries := make([]*die.Entry, len(refs))
		for i := 0; i < len(refs) && err == nil; i++ {
			entries[i], err = reader.data.Entry(refs[i])
		}
		if err != nil || p.addUnit(entries) != nil {
			break
		}
		if p.complete(dieindex.Variables) {
			return nil
		}
	}
	for _, s := range p.symbols {
		s.candidates, s.final = nil, false
	}
	return nil
}
