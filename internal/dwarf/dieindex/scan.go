package dieindex

import (
	"runtime"
	"sync"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// maxWorkers bounds the units in memory at once.
const maxWorkers = 8

// scan reads units on all cores, a little ahead of its reader, and gives the results in order.
type scan struct {
	results chan chan scanned
	tasks   chan task
	spare   chan []candidate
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

// A task is a unit to scan, and the place for its result.
type task struct {
	unit   *die.Unit
	result chan<- scanned
}

// startScan starts after the first skip units, which end at position.
func startScan(t *table, skip uint32, position uint64) *scan {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	s := &scan{results: make(chan chan scanned, 2*workers), tasks: make(chan task), spare: make(chan []candidate, 3*workers), stopped: make(chan struct{})}
	for range workers {
		s.workers.Go(func() { s.work(t) })
	}
	s.workers.Go(func() {
		defer close(s.results)
		defer close(s.tasks)
		defer monitor.Protect()()
		for unit, err := range t.data.Sweep(int(skip), position) {
			if !s.submit(unit, err) || interrupted(err) {
				return
			}
		}
	})
	return s
}

func (s *scan) work(t *table) {
	defer monitor.Protect()()
	var c *collector
	for task := range s.tasks {
		if c == nil {
			c = newCollector(t.kinds, t.index.strings(), t.data.Size())
		}
		var spare []candidate
		select {
		case spare = <-s.spare:
		default:
		}
		candidates, err := c.collect(task.unit, spare)
		task.result <- scanned{candidates, task.unit.Position(), task.unit.IsSplit(), err}
		task.unit.Release()
	}
}

func (s *scan) submit(unit *die.Unit, err error) bool {
	result := make(chan scanned, 1)
	select {
	case s.results <- result:
	case <-s.stopped:
		return false
	}
	if err != nil {
		result <- scanned{err: err}
	} else {
		s.tasks <- task{unit, result}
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

// reuse takes back a result's memory.
func (s *scan) reuse(result scanned) {
	select {
	case s.spare <- result.candidates[:0]:
	default:
	}
}

// stop waits for the workers, since the file may be unmapped afterwards.
func (s *scan) stop() {
	close(s.stopped)
	s.workers.Wait()
}
