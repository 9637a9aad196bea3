package ptrace

import (
	"context"
	"os"
	"time"
)

// Any stands for every thread of the calling Tracer, in [Thread.Poll] and [Tracer.Wait].
const Any Thread = -1

// Kind says why a thread stopped.
type Kind int

// The kinds of event. Those from SystemCall to Exiting need [Thread.Follow].
const (
	Signalled   Kind = iota // it is about to receive Signal
	Interrupted             // by request, as a new thread, or by job control if Signal is set
	Executed                // it has loaded a new program, and now has the process's id
	SystemCall              // it enters or leaves one
	Cloned                  // it has created a thread or a process
	Vforked                 // it has created a process, and will wait for that to exec or exit
	Exiting                 // it is about to end
	Exited                  // it has ended, with ExitCode or by Signal
)

// Event is a change in a traced thread.
type Event struct {
	Thread   Thread
	Kind     Kind
	Signal   int
	ExitCode int
}

const (
	waitNoHang     = 0x1
	waitStopped    = 0x2
	waitExited     = 0x4
	waitKeep       = 0x1000000
	waitThisThread = 0x20000000
	waitThreads    = 0x40000000
)

// Poll returns the thread's event, if it has one. The event stays until the thread is resumed
// or [Event.Consume] is called. Polling one thread and consuming work outside [Tracer.Do] too.
func (t Thread) Poll() (Event, bool, error) {
	options := waitNoHang | waitExited | waitKeep | waitThreads
	if t == Any {
		options |= waitThisThread
	}
	var info signalInfo
	if err := waitID(t, options, &info); err != nil || info.number == 0 {
		return Event{}, false, err
	}
	return info.event(), true, nil
}

// Consume takes the event away, and reaps a thread that has exited. If the Tracer dies, a
// thread receives the signal of its [Signalled] event only if that was not consumed.
func (e Event) Consume() error {
	options := waitStopped
	if e.Kind == Exited {
		options = waitExited
	}
	return waitID(e.Thread, options|waitNoHang|waitThreads, new(signalInfo))
}

func (i *signalInfo) event() Event {
	const exited, killed, dumped = 1, 2, 3
	const trap, markedTrap = 5, 0x85
	e := Event{Thread: Thread(uint32(i.addrOrPID))}
	signal, cause := int(i.status&0xff), i.status>>8
	switch {
	case i.code == exited:
		e.Kind, e.ExitCode = Exited, int(i.status)
	case i.code == killed || i.code == dumped:
		e.Kind, e.Signal = Exited, signal
	case signal == markedTrap:
		e.Kind = SystemCall
	default:
		e.Kind = kindOfCause[cause]
		if e.Kind == Signalled || signal != trap {
			e.Signal = signal
		}
	}
	return e
}

// kindOfCause is indexed by PTRACE_EVENT_ number.
var kindOfCause = map[int32]Kind{0: Signalled, 1: Cloned, 2: Vforked, 3: Cloned, 4: Executed, 6: Exiting, 128: Interrupted}

// Wait is like [Thread.Poll], but waits for an event or the end of ctx. Call it inside Do.
//
// Go restarts a blocking wait after any signal, so nothing could interrupt one. Wait polls
// closely at first, since most events come within microseconds, and then at each SIGCHLD.
func (t *Tracer) Wait(ctx context.Context, thread Thread) (Event, error) {
	const closePolls, lostSignalInterval = 12, 100 * time.Millisecond
	for polls := 0; ; polls++ {
		if event, ok, err := thread.Poll(); ok || err != nil {
			return event, err
		}
		switch {
		case polls < closePolls:
			nap(time.Duration(polls+1) * 5 * time.Microsecond)
		case t.polling && ctx.Err() != nil:
			return Event{}, ctx.Err()
		case t.polling:
			nap(closePolls * 5 * time.Microsecond)
		case t.changed == nil:
			t.changed = make(chan os.Signal, 1)
			notifyOfChildren(t.changed)
		default:
			select {
			case <-t.changed:
			case <-time.After(lostSignalInterval):
			case <-ctx.Done():
				return Event{}, ctx.Err()
			}
		}
	}
}
