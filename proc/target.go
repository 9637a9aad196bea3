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
	t := &Target{session: s, interpreter: command.New(s, nil)}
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

// refresh catches up with the threads and modules that the target has now.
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
// Finding a name can take seconds the first time, so evaluate it once before pausing.
// On a core, and on a process that stands still, Pause does nothing.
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

// Module is an executable or library as it is loaded.
type Module struct {
	Path       string // as the target knows it
	BuildID    string // in hex; empty if it is not known
	Start, End uint64 // the addresses that it occupies
	TLSSize    uint64 // the size of its thread-local block, 0 if it has none
}

// Modules lists the executable first, and the libraries in the order of loading.
func (t *Target) Modules() ([]Module, error) {
	if err := t.refresh(); err != nil {
		return nil, err
	}
	var modules []Module
	for _, m := range t.session.Modules() {
		modules = append(modules, Module{Path: m.Path, BuildID: m.BuildID, Start: m.Start, End: m.End, TLSSize: m.TLSSize})
	}
	return modules, nil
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

// Thread is one thread of a target.
type Thread struct {
	target *Target
	thread backend.Thread
}

// ID returns the kernel's thread id.
func (th *Thread) ID() int { return th.thread.ID }

// Name returns the name that the thread had when it was listed. Most cores record none.
func (th *Thread) Name() string { return th.thread.Name }

// ThreadPointer returns the register from which the thread finds its thread-locals.
func (th *Thread) ThreadPointer() (uint64, error) {
	if th.target.closed {
		return 0, errClosed
	}
	pointer, err := th.target.session.Target.ThreadPointer(th.ID())
	return pointer.Value, err
}

// Eval evaluates an expression as tlv's print command does, with this thread's copy of each
// thread-local. It fails with [ErrNotAllocated] if the thread has no copy yet.
func (th *Thread) Eval(expression string) (Value, error) {
	t := th.target
	if t.closed {
		return Value{}, errClosed
	}
	if _, err := t.session.FindThread(th.ID()); err != nil {
		return Value{}, err
	}
	return t.result(t.session.In(th.thread).Eval(expression))
}
