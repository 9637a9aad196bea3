// Package ptrace makes Linux's ptrace system calls, on aarch64 and x86-64.
//
// The kernel binds a traced thread to the one thread that seized it. A [Tracer] owns such a
// thread, and the methods of [Thread] work only inside its [Tracer.Do]. Several Tracers can
// be open at once; none of them sees or reaps the children of the rest of the program.
//
// Signals are Linux's numbers, and failures are [syscall.Errno] values. On other systems
// [New] and [ReadMemory] fail with [errors.ErrUnsupported].
package ptrace

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"time"
)

// Tracer is an operating-system thread that traces others. It is not safe for concurrent use.
type Tracer struct {
	id      int
	work    chan func()
	changed chan os.Signal // SIGCHLD, from the first long wait on
	polling bool           // no SIGCHLD will come
}

// New starts a Tracer.
func New() (*Tracer, error) {
	if err := supported(); err != nil {
		return nil, err
	}
	t := &Tracer{work: make(chan func())}
	ready := make(chan struct{})
	go t.serve(ready)
	<-ready
	return t, nil
}

func (t *Tracer) serve(ready chan struct{}) {
	runtime.LockOSThread()
	// Go never ends the main thread, and waiting on a thread that has forked before would
	// report those children. Occupying such a thread sends the next try to another.
	if _, _, err := Any.Poll(); err == nil || currentThread() == os.Getpid() {
		go t.serve(ready)
		<-ready
		runtime.UnlockOSThread()
		return
	}
	t.id = currentThread()
	close(ready)
	for f := range t.work {
		f()
	}
	// Returning while locked ends the thread.
}

// Do runs f on the tracing thread. The thread switch costs more than several system calls, so batch them.
// If f panics, Do does, and the thread remains for the caller to remove its breakpoints with.
func (t *Tracer) Do(f func() error) error {
	result := make(chan error, 1)
	var crash string
	t.work <- func() {
		defer close(result)
		defer func() {
			if cause := recover(); cause != nil {
				crash = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
		}()
		result <- f()
	}
	err := <-result
	if crash != "" {
		panic(crash)
	}
	return err
}

// Close ends the tracing thread, and with that the kernel releases every thread that it
// still traces, even one that never stopped. Debug registers stay as they are.
func (t *Tracer) Close() {
	close(t.work)
	for threadExists(t.id) {
		nap(20 * time.Microsecond)
	}
	if t.changed != nil {
		signal.Stop(t.changed)
	}
}
