// Package pages reads a live process's memory without growing it, and without waiting for it.
//
// Reading a page that a process lacks is a page fault on its behalf. That allocates shared memory,
// huge pages and page tables for good, and may wait for a thread that tlv has stopped. So a Reader
// asks pagemap first, and gets an absent page from where the kernel would: zeros, or a file.
package pages

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

var pageSize = uint64(os.Getpagesize())

// Reason says why a page cannot be read.
type Reason string

func (r Reason) Error() string { return string(r) }

const (
	errUserfault Reason = "the process has yet to supply that page through userfaultfd"
	errFUSE      Reason = "the page is not in memory, and the process itself serves its file through FUSE"
	errStalled   Reason = "the page does not arrive, and may depend on the stopped process"
	errHidden    Reason = "it is shared memory that the process has not touched, which reading would allocate: " +
		"run tlv as root or with CAP_CHECKPOINT_RESTORE"
)

// Reader reads one process. It is not safe for concurrent use.
type Reader struct {
	pid     int
	thread  func() int // returns one that lives
	via     int        // the one that lived when the Reader was made
	mem     *os.File   // nil if tlv may not open it
	pagemap pagemap    // likewise
	stopped bool

	layout
	faulted [kinds]uint64 // pages that were left to the kernel to fault in
}

// NewReader returns a Reader that uses the process's open mem file, but does not own it.
func NewReader(pid int, livingThread func() int, mem *os.File) *Reader {
	r := &Reader{pid: pid, thread: livingThread, via: livingThread(), mem: mem}
	r.pagemap = openPagemap(r.via)
	r.Forget()
	return r
}

// Close closes the Reader's own files.
func (r *Reader) Close() {
	r.Forget()
	_ = r.pagemap.Close() // it was only read
}

func (r *Reader) unmapped() error {
	return Reason(fmt.Sprintf("it is not mapped in process %d", r.pid))
}

// Read fills buf. If it fails, it returns the number of bytes before the failure.
func (r *Reader) Read(addr uint64, buf []byte) (int, error) {
	const batch = 4096 // pages
	if addr > math.MaxInt64 && len(buf) > 0 {
		return 0, r.unmapped()
	}
	if r.pagemap.File == nil {
		return r.readBlindly(addr, buf)
	}
	done := 0
	for done < len(buf) {
		at := addr + uint64(done)
		page := at / pageSize
		entries := r.pagemap.entries(page, min(batch, (addr+uint64(len(buf))-1)/pageSize-page+1))
		if len(entries) == 0 {
			return done, r.unmapped()
		}
		for len(entries) > 0 {
			state, count := entries[0].state(), 1
			for count < len(entries) && entries[count].state() == state {
				count++
			}
			page, entries = page+uint64(count), entries[count:]
			n, err := r.readRun(state, addr+uint64(done), buf[done:min(uint64(len(buf)), page*pageSize-addr)])
			if done += n; err != nil {
				return done, err
			}
		}
	}
	return done, nil
}

func (r *Reader) readRun(s state, addr uint64, buf []byte) (int, error) {
	switch s {
	case present:
		return r.direct()(addr, buf)
	case away:
		return r.readFile(addr, buf)
	}
	return r.eachArea(addr, buf, r.readAbsent)
}

// A readFunc returns how many bytes it read before it failed.
type readFunc func(addr uint64, buf []byte) (int, error)

// direct returns the fastest way to read, which waits for any fault. Any goroutine may use it.
func (r *Reader) direct() readFunc {
	tid := r.via
	if r.mem == nil {
		tid = r.thread()
	}
	return func(addr uint64, buf []byte) (int, error) {
		n := 0
		if tid == r.pid || r.mem == nil { // any other thread's id may have passed to another process
			n, _ = ptrace.ReadMemory(ptrace.Thread(tid), addr, buf)
		}
		more, err := r.readFile(addr+uint64(n), buf[n:])
		return n + more, err
	}
}

// readFile reads through /proc/PID/mem, where a fault that userfaultfd would have to serve fails at once.
func (r *Reader) readFile(addr uint64, buf []byte) (int, error) {
	if n, _ := r.mem.ReadAt(buf, int64(addr)); n < len(buf) {
		return n, r.unmapped()
	}
	return len(buf), nil
}

// readBlindly does without pagemap. Only shared memory whose file opens is safe from growing then.
func (r *Reader) readBlindly(addr uint64, buf []byte) (int, error) {
	const small = 64 << 10
	if len(buf) <= small && !r.stopped {
		return r.direct()(addr, buf)
	}
	return r.eachArea(addr, buf, func(area procfs.Area, addr uint64, buf []byte) (int, error) {
		if area.Shared && r.kindOf(area) == inMemory && !r.usageOf(area).Served && r.backing(area) != nil {
			return r.readBacking(area)(addr, buf)
		}
		return r.withDeadline(area, r.direct(), addr, buf)
	})
}

// withDeadline gives up on a read that keeps a stopped process waiting. The read goes on in the
// background, and ends once the process runs again.
func (r *Reader) withDeadline(area procfs.Area, read readFunc, addr uint64, buf []byte) (int, error) {
	const patience, piece = 2 * time.Second, 256 << 10
	if !r.stopped {
		return read(addr, buf)
	}
	if r.stalled[area.Start] {
		return 0, errStalled
	}
	room, done := make([]byte, min(piece, len(buf))), 0
	for done < len(buf) {
		at, part, n, ended := addr+uint64(done), room[:min(piece, len(buf)-done)], 0, make(chan error, 1)
		go func() {
			var err error
			n, err = read(at, part)
			ended <- err
		}()
		select {
		case err := <-ended:
			if done += copy(buf[done:], part[:n]); err != nil {
				return done, err
			}
		case <-time.After(patience):
			r.stalled[area.Start] = true
			return done, errStalled
		}
	}
	return done, nil
}
