package ptrace

import (
	"slices"
	"sync"
)

// maxPieces is how many pieces one system call reads. The kernel allows 1,024, but their list should fit a small stack.
const maxPieces = 128

// Piece is a range of a process's memory, and the room for its bytes.
type Piece struct {
	Addr uint64
	Buf  []byte
}

// ReadPieces is [ReadMemory] for many ranges, in few system calls. It returns how many pieces it
// filled before the first unreadable one.
func ReadPieces(t Thread, pieces []Piece) (filled int) {
	for batch := range slices.Chunk(pieces, maxPieces) {
		n, _ := readPieces(t, batch) // the count says where it failed
		for _, piece := range batch {
			if n < len(piece.Buf) {
				return filled
			}
			n, filled = n-len(piece.Buf), filled+1
		}
	}
	return filled
}

// quiet counts the Tracers that are in Quietly, since a signal's action belongs to the whole program.
var quiet struct {
	sync.Mutex
	tracers  int
	reported bool // whether stops raised SIGCHLD before
}

// Quietly is like Do, for an f that stops many threads briefly. Each stop would raise a SIGCHLD, and Go's
// handler for that costs about as much as the stop. So stops raise none while f runs, in the whole
// program, and one SIGCHLD follows for whoever else was waiting.
func (t *Tracer) Quietly(f func() error) error {
	quiet.Lock()
	if quiet.tracers == 0 {
		quiet.reported = reportStops(false)
	}
	quiet.tracers++
	quiet.Unlock()
	t.polling = true
	defer func() {
		t.polling = false
		quiet.Lock()
		defer quiet.Unlock()
		quiet.tracers--
		if quiet.tracers == 0 {
			reportStops(quiet.reported)
		}
		raiseChildSignal()
	}()
	return t.Do(f)
}
