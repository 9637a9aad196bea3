package pages

import (
	"slices"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// SortOut asks the page tables ahead of a pause, so that the pause need not. The plain pieces are in
// memory, and private to the process. At worst it drops one meanwhile, and the read maps the zero page.
// With a userfaultfd the read could wait for a stopped thread instead, so then no piece is plain.
func (r *Reader) SortOut(pieces []ptrace.Piece) (plain, others []ptrace.Piece) {
	if r.pagemap.File == nil || procfs.MayHaveUserfault(r.thread()) {
		return nil, pieces
	}
	for _, piece := range pieces {
		first := piece.Addr / pageSize
		count := (piece.Addr+uint64(len(piece.Buf))-1)/pageSize - first + 1
		entries := r.pagemap.entries(first, count)
		if uint64(len(entries)) == count && !slices.ContainsFunc(entries, func(e entry) bool { return e.state() != present || e&entryFile != 0 }) {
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
