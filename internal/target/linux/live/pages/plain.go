package pages

import (
	"slices"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// SortOut asks the page tables ahead of a pause, so that the pause need not. The plain pieces are
// mapped in. At worst one is dropped in the moment between, and the read faults it in again. If the
// process serves pages itself, that could wait for a stopped thread, so then no piece is plain.
func (r *Reader) SortOut(pieces []ptrace.Piece) (plain, others []ptrace.Piece) {
	if r.pagemap.File == nil || procfs.MayServePages(r.thread()) {
		return nil, pieces
	}
	for _, piece := range pieces {
		first := piece.Addr / pageSize
		count := (piece.Addr+uint64(len(piece.Buf))-1)/pageSize - first + 1
		entries := r.pagemap.entries(first, count)
		if uint64(len(entries)) == count && !slices.ContainsFunc(entries, func(e entry) bool { return e.state() != present }) {
			plain = append(plain, piece)
		} else {
			others = append(others, piece)
		}
	}
	return plain, others
}

// ReadPlain fills the plain pieces of SortOut together, and returns those that are left for Read.
func (r *Reader) ReadPlain(pieces []ptrace.Piece) []ptrace.Piece {
	return pieces[ptrace.ReadPieces(ptrace.Thread(r.pid), pieces):]
}
