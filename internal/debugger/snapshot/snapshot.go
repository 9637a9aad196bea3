// Package snapshot runs work on one moment of a live process, and keeps the pause short.
//
// Loading files, names and types takes seconds and needs no pause. So [Snapshot.Take] runs the
// work up to three times:
//
//  1. As a rehearsal, on the running process. This loads what is needed, and records what is read.
//  2. On a copy of the recorded pages, for which the process is paused briefly.
//  3. On the paused process, if the copy lacked something or the work has a side effect.
//
// Only the last attempt counts, and the work is not told which one it is in. It follows these rules:
//
//   - Call [Snapshot.Ready] before reading the target. Work that never does causes no pause.
//   - Pass output through [Attempt.Defer].
//   - Call [Snapshot.Once] before any other side effect, and return its error. Writes to the
//     target's memory do that by themselves, and changes to session.State are undone.
//   - Cache only what cannot change, or what is tied to the back end's epoch.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/target/backend"
)

// ErrRepeated refuses a side effect in an attempt that will not count. Users never see it.
var ErrRepeated = errors.New("this needs the process itself, and will be done again")

// Snapshot decides when the process of one session is paused.
type Snapshot struct {
	session *session.Session
	ended   func() error

	current     *Attempt // nil outside Take
	stayPaused  bool
	provisional bool // the current attempt is the rehearsal, or runs on the copy
	refused     bool // it asked for a side effect
	fresh       bool // the session's threads and modules are up to date
}

// New returns the Snapshot of a session. ended returns an error once the process has exited.
func New(s *session.Session, ended func() error) *Snapshot {
	return &Snapshot{session: s, ended: ended}
}

// Attempt is one run of the work.
type Attempt struct {
	deferring bool
	deferred  []func() error
	err       error
}

// Defer runs f once the process is running again, and only if this attempt counts. If Take
// found no process to pause, f runs at once. Take returns f's error, unless resuming fails.
func (a *Attempt) Defer(f func() error) {
	if a.deferring {
		a.deferred = append(a.deferred, f)
	} else {
		a.err = errors.Join(a.err, f())
	}
}

func (a *Attempt) flush() {
	deferred := a.deferred
	a.deferring, a.deferred = false, nil
	for _, f := range deferred {
		a.Defer(f)
	}
}

// Take runs work on one moment of the target. A process that was running is running again
// afterwards, unless stayPaused is set. On a core, a paused process or a nonblocking one, work simply runs once.
func (s *Snapshot) Take(ctx context.Context, stayPaused bool, work func(*Attempt)) error {
	s.fresh = false
	if s.provisional || !s.pausable() || s.ended() != nil {
		attempt := &Attempt{}
		work(attempt)
		return attempt.err
	}
	defer func(outer *Attempt) { s.current = outer }(s.current)
	s.stayPaused = stayPaused
	process := s.process()
	_, repeatable := s.try(process.rehearse, work, false)
	if err := ctx.Err(); err != nil {
		return err
	}
	s.session.Monitor.StopBackground()
	if repeatable && !stayPaused && process.canCopy() {
		if attempt, complete := s.try(process.useCopy, work, true); complete {
			attempt.flush()
			return attempt.err
		}
	}
	runtime.GC() // now, so that no collection falls in the pause
	attempt := &Attempt{deferring: true}
	s.current = attempt
	work(attempt)
	var err error
	if !stayPaused {
		err = s.Resume()
	}
	attempt.flush()
	return cmp.Or(err, attempt.err)
}

// try makes a provisional attempt, and reports whether it got all that it asked for. Its changes
// to the session are undone, unless it did and mayCount is set.
func (s *Snapshot) try(begin func() (end func() (missed bool)), work func(*Attempt), mayCount bool) (attempt *Attempt, complete bool) {
	state, end := s.session.Clone(), begin()
	s.current, s.provisional, s.refused = &Attempt{deferring: true}, true, false
	defer func() {
		complete = !end() && !s.refused
		s.provisional, s.fresh = false, false
		if !complete || !mayCount {
			s.session.State = state
		}
	}()
	work(s.current)
	return s.current, true
}

// Ready pauses the target or its copy, and brings the session's threads and modules up to date.
func (s *Snapshot) Ready(ctx context.Context) error {
	err := s.ended()
	if err == nil && s.pausable() && (!s.provisional || s.process() != nil) {
		s.fresh = false
		err = s.session.Target.Pauser.Pause(ctx)
	}
	if err == nil && !s.fresh {
		err = s.session.Refresh()
	}
	s.fresh = err == nil
	return err
}

// Once fails with ErrRepeated unless the current attempt is sure to be the last.
func (s *Snapshot) Once() error {
	if !s.provisional {
		return nil
	}
	s.refused = true
	return ErrRepeated
}

// BeforeRun releases the deferred output, since the process is about to run for any length of time.
func (s *Snapshot) BeforeRun(ctx context.Context) {
	if s.current != nil {
		s.current.flush()
	}
	_ = s.Ready(ctx) // run control has its own way to report a process that is gone
	s.fresh = false
}

// Expect hints at the threads that the work is about to read. Stopping them together during a
// rehearsal takes far less time than stopping them one by one.
func (s *Snapshot) Expect(threads []backend.Thread) { s.process().expect(threads) }

// Pause stops the process until Resume.
func (s *Snapshot) Pause(ctx context.Context) error {
	if s.session.Target.Nonblocking {
		return backend.NeedsStop("a pause")
	}
	s.fresh = false
	return s.Ready(ctx)
}

// Resume lets a paused process run on, with no breakpoints.
func (s *Snapshot) Resume() error {
	pauser := s.session.Target.Pauser
	if err := s.Once(); err != nil || pauser == nil || !pauser.Paused() {
		return err
	}
	if err := pauser.Resume(); err != nil {
		return fmt.Errorf("resuming the process: %w", err)
	}
	return nil
}

// Brief reports whether the process is paused only for the current work, and not because the user holds it.
func (s *Snapshot) Brief() bool { return s.current != nil && s.current.deferring && !s.stayPaused }

// Running reports whether the target is a process that is not paused.
func (s *Snapshot) Running() bool {
	pauser := s.session.Target.Pauser
	return pauser != nil && !pauser.Paused()
}

func (s *Snapshot) pausable() bool { return s.Running() && !s.session.Target.Nonblocking }

// process returns nil for a target that cannot be copied.
func (s *Snapshot) process() *Process {
	process, _ := s.session.Target.Pauser.(*Process)
	return process
}
