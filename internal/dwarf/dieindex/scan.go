package dieindex

import (
	"runtime"
	"sync"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// maxWorkers bounds the units in memory at once. One inflater cannot feed more.
const maxWorkers = 8

// scan reads units on all cores, a little ahead of its reader, and gives the results in order.
type scan struct {
	results chan chan scanned
	stopped chan struct{}
	workers sync.WaitGroup
}

// scanned is the result for one unit.
type scanned struct {
	candidates []candidate
	position   uint64
	split      bool
	err        error
}

// startScan starts after the first skip units.
func startScan(data *die.Data, kind Kind, skip uint32) *scan {
	s := &scan{
		results: make(chan chan scanned, min(runtime.GOMAXPROCS(0), maxWorkers)),
		stopped: make(chan struct{}),
	}
	s.workers.Go(func() {
		defer close(s.results)
		defer monitor.Protect()()
		for unit, err := range data.Units() {
			if skip > 0 && !interrupted(err) {
				skip--
				if err == nil {
					unit.Release()
				}
			} else if !s.submit(kind, unit, err) || interrupted(err) {
				return
			}
		}
	})
	return s
}

func (s *scan) submit(kind Kind, unit *die.Unit, err error) bool {
	result := make(chan scanned, 1)
	select {
	case s.results <- result:
	case <-s.stopped:
		return false
	}
	if err != nil {
		result <- scanned{err: err}
	} else {
		s.workers.Go(func() {
			defer monitor.Protect()()
			candidates, err := collect(kind, unit)
			result <- scanned{candidates, unit.Position(), unit.IsSplit(), err}
		})
	}
	select {
	case <-s.stopped:
		return false
	default:
		return true
	}
}

func (s *scan) next() (scanned, bool) {
	result, ok := <-s.results
	if !ok {
		return scanned{}, false
	}
	return <-result, true
}

// stop waits for the workers, since the file may be unmapped afterwards.
func (s *scan) stop() {
	close(s.stopped)
	s.workers.Wait()
}
