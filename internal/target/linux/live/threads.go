package live

import (
	"errors"
	"maps"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

// knownThread is a thread pointer that was read by stopping just that thread.
type knownThread struct {
	started uint64 // tells the thread from a later one with its id
	pointer uint64
}

// Threads lists the threads that have not exited.
func (p *Process) Threads() ([]backend.Thread, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == nil {
		return p.runningThreads()
	}
	if err := p.memory.Check(); err != nil {
		return nil, err
	}
	threads := p.named(p.group.Threads(), p.paused.names)
	for i, thread := range threads {
		info := p.group.FatalSignal(thread.ID)
		threads[i].Signal, threads[i].SignalInfo = info.Number(), info
	}
	return threads, nil
}

// named looks up the threads that names lacks, and adds them to it.
func (p *Process) named(tids []int, names map[int]string) []backend.Thread {
	threads := make([]backend.Thread, len(tids))
	for i, tid := range tids {
		if _, ok := names[tid]; !ok {
			task, _ := procfs.ReadTask(p.pid, tid)
			names[tid] = task.Name
			p.inner.learn(tid)
		}
		threads[i] = backend.Thread{ID: tid, Name: names[tid], InnerID: p.inner.ids[tid]}
	}
	return threads
}

func idsAndNames(threads []backend.Thread) ([]int, map[int]string) {
	tids, names := make([]int, len(threads)), make(map[int]string, len(threads))
	for i, thread := range threads {
		tids[i], names[thread.ID] = thread.ID, thread.Name
	}
	return tids, names
}

func (p *Process) runningThreads() ([]backend.Thread, error) {
	tids, err := procfs.Threads(p.pid)
	if p.group == nil {
		clear(p.inner.ids)
	}
	threads, listed := make([]backend.Thread, 0, len(tids)), make(map[int]bool, len(tids))
	for _, tid := range tids {
		if task, err := procfs.ReadTask(p.pid, tid); err == nil && !task.Ended() {
			threads = append(threads, backend.Thread{ID: tid, Name: task.Name, InnerID: p.inner.learn(tid)})
			listed[tid] = true
		}
	}
	if err := p.memory.Check(); err != nil {
		return nil, err
	}
	// A listing can skip threads while others exit, so absence alone proves nothing.
	maps.DeleteFunc(p.known, func(tid int, _ knownThread) bool { return !listed[tid] && !procfs.Alive(p.pid, tid) })
	return threads, err
}

// InnerID returns a thread's id in its own PID namespace.
func (p *Process) InnerID(tid int) int {
	status, _ := procfs.ReadStatus(tid)
	return status.InnerID
}

// Registers returns a thread's registers. In a running process it stops that thread briefly.
func (p *Process) Registers(tid int) (*machine.Registers, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		return readPaused(p.group, p.paused.registers, 1, tid, p.group.Registers)
	}
	state := p.states([]int{tid})[tid]
	return state.Registers, state.Err
}

// PointerRegister returns a thread's pointer. In a running process it stops that thread
// briefly, but only the first time.
func (p *Process) PointerRegister(tid int) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		return readPaused(p.group, p.paused.pointers, 0, tid, p.group.Pointer)
	}
	if err := p.learnPointer(tid); err != nil {
		return 0, err
	}
	if known, ok := p.known[tid]; ok {
		return known.pointer, nil
	}
	return 0, p.missing(tid)
}

// readPaused reads a fact about a stopped thread through a cache. Once the cache has batchAt
// entries it reads every thread's, since a switch to the tracing thread costs dozens of reads.
func readPaused[T any](group *tracee.Group, cache map[int]T, batchAt, tid int, read func(int) (T, error)) (fact T, err error) {
	if fact, ok := cache[tid]; ok {
		return fact, nil
	}
	err = group.Do(func() (err error) {
		if len(cache) == batchAt {
			for _, other := range group.Threads() {
				if fact, err := read(other); err == nil {
					cache[other] = fact
				}
			}
		}
		if fact, err = read(tid); err == nil {
			cache[tid] = fact
		}
		return err
	})
	return fact, err
}

// learnPointer stops a running thread to read its pointer, unless that is known.
func (p *Process) learnPointer(tid int) error {
	task, err := procfs.ReadTask(p.pid, tid)
	alive := err == nil && !task.Ended()
	// A pointer of 0 is one that the thread has yet to set.
	if known := p.known[tid]; alive && known.started == task.Started && known.pointer != 0 {
		return p.memory.Check()
	}
	if delete(p.known, tid); !alive {
		return p.memory.Check()
	}
	return p.visit([]int{tid}, func(group *tracee.Group, tid int) {
		if pointer, err := group.Pointer(tid); err == nil {
			p.known[tid] = knownThread{task.Started, pointer}
		}
	})
}

func (p *Process) visit(tids []int, visit func(*tracee.Group, int)) error {
	group, err := p.newGroup()
	if err != nil {
		return err
	}
	group.Brief = true
	err = group.Quietly(func() error {
		return group.Visit(p.monitor.Context(), p.memory, tids, func(tid int) { visit(group, tid) })
	})
	return errors.Join(err, group.Release())
}

// missing says why a thread of a running process could not be visited.
func (p *Process) missing(tid int) error {
	if err := p.memory.Check(); err != nil {
		return err
	}
	if procfs.Alive(p.pid, tid) {
		return tracee.WillNotStop(tid)
	}
	return tracee.NoThread(p.pid, tid)
}
