package proc

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/builtin"
	"github.com/tlv/tlv/internal/ui/script"
)

var errClosed = fmt.Errorf("the target is closed: %w", fs.ErrClosed)

// Target is a process or a core.
type Target struct {
	session     *session.Session
	interpreter *command.Interpreter
	closed      bool
}

func newTarget(s *session.Session, err error) (*Target, error) {
	if err != nil {
		return nil, err
	}
	t := &Target{session: s, interpreter: builtin.New(s, nil)}
	script.Install(t.interpreter)
	return t, nil
}

// Close lets an attached process run on, and kills a launched one. Afterwards the target,
// its threads and its values fail with [fs.ErrClosed].
func (t *Target) Close() error {
	if t.closed {
		return nil
	}
	t.closed = true
	return t.session.Close()
}

// refresh updates the lists of threads and modules.
func (t *Target) refresh() error {
	if t.closed {
		return errClosed
	}
	if err := t.interpreter.Control.Ended(); err != nil {
		return err
	}
	return t.session.Refresh()
}

// Pause stops every thread, so that all that is read until [Target.Resume] is of one moment.
// Finding a name can take seconds the first time, so [Snapshot] is easier on a busy server.
// On a core, and on a process that is already stopped, Pause does nothing.
func (t *Target) Pause(ctx context.Context) error {
	if t.closed {
		return errClosed
	}
	return t.interpreter.Snapshot.Pause(ctx)
}

// Resume lets the process run freely, without stopping at breakpoints. On a core, and on a
// process that is running, it does nothing.
func (t *Target) Resume() error {
	if t.closed {
		return errClosed
	}
	return t.interpreter.Snapshot.Resume()
}

// ReadMemory fills all of buf, or fails with [ErrUnreadable].
func (t *Target) ReadMemory(addr uint64, buf []byte) error {
	if t.closed {
		return errClosed
	}
	return t.session.Target.ReadMemory(addr, buf)
}

// ValueAt returns the object at an address. The type is spelled as in a cast.
func (t *Target) ValueAt(addr uint64, typeName string) (Value, error) {
	if t.closed {
		return Value{}, errClosed
	}
	env := t.session.In(t.session.Selected()).Env()
	typ, err := expr.TypeNamed(env, typeName)
	return t.result(value.At(env, typ, addr), err)
}

// Threads lists the threads that there are now: the main one first, the others by id.
func (t *Target) Threads() ([]*Thread, error) {
	if err := t.refresh(); err != nil {
		return nil, err
	}
	return t.threads(t.session.Threads()), nil
}

// Thread returns the thread that has a kernel thread id, or fails with [ErrNoSymbol].
func (t *Target) Thread(id int) (*Thread, error) {
	if err := t.refresh(); err != nil {
		return nil, err
	}
	thread, err := t.session.FindThread(id)
	if err != nil {
		return nil, err
	}
	return &Thread{t, thread}, nil
}

func (t *Target) threads(list []backend.Thread) []*Thread {
	threads := make([]*Thread, len(list))
	for i, thread := range list {
		threads[i] = &Thread{t, thread}
	}
	return threads
}
