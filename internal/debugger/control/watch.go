package control

import (
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
)

// largestWatch is more than any processor's debug registers cover.
const largestWatch = 128

// A watch says which memory a watchpoint is on. That is the fixed address, or else an offset into
// the variable called root, or else wherever the expression leads in each thread.
type watch struct {
	expression *expr.Expr
	typ        *ctype.Type
	size       uint64
	perThread  bool

	fixed  uint64
	root   string
	offset uint64
	inRoot bool

	module *program.Module  // that holds root
	copies map[int]*watched // by owner, who is 0 unless perThread
	// slots has, for each owner that lacks a copy, the word that it writes when it gets one.
	slots   map[int]uint64
	waiting []int
	early   bool // some thread's TLS is not set up yet
}

// watched is one copy of what is watched.
type watched struct {
	address  uint64
	contents []byte // as last seen
}

// PerThread reports whether a watchpoint is on each thread's own copy of a thread-local.
func (b *Breakpoint) PerThread() bool { return b.watch != nil && b.watch.perThread }

// Waiting lists the threads that had no copy to watch at the last check.
func (b *Breakpoint) Waiting() []int {
	if b.watch == nil {
		return nil
	}
	return slices.Clone(b.watch.waiting)
}

func (c *Controller) parseWatch(b *Breakpoint) error {
	if err := c.Ended(); err != nil {
		return err
	}
	e, err := expr.Parse(b.Location)
	if err != nil {
		return err
	}
	if e.Mutates() {
		return fault.Syntax.Errorf("a watched expression cannot assign")
	}
	scope := c.scopeOf(b)
	w := &watch{expression: e}
	w.typ, err = e.EvalType(scope)
	if err != nil {
		return err
	}
	if underlying := w.typ.Underlying(); underlying.Kind == ctype.Reference {
		w.typ = underlying.Elem
	}
	if standsForTarget(w.typ) {
		w.typ = w.typ.Underlying().Elem
	}
	if t := w.typ.Underlying(); t.Kind == ctype.Shaped && t.Shape.Data != nil {
		return fault.Unsupported.Errorf("cannot watch %s: its elements lie outside its descriptor, and can move; watch an element", e.Text)
	}
	w.size, err = w.typ.Sizeof()
	if err != nil {
		return err
	}
	if w.size == 0 || w.size > largestWatch {
		return fault.Unsupported.Errorf("cannot watch %s: it has %d bytes, and a debug register covers 1 to 8; watch a member", e.Text, w.size)
	}
	if err := c.findRoot(w, scope); err != nil {
		return err
	}
	if b.Foreign && !w.perThread {
		return fault.Unsupported.Errorf("%s is not a thread-local, so no thread owns it; watch it without -foreign", e.Text)
	}
	if b.Foreign && len(b.Threads) == 0 {
		b.Threads = []int{scope.Thread.ID}
	}
	b.watch = w
	return nil
}

// findRoot binds a watch to the variable that its expression starts from, if there is one.
func (c *Controller) findRoot(w *watch, scope *session.Scope) error {
	addr, unknown := addressOf(w.expression, scope)
	if errors.Is(unknown, fault.NotAllocated) { // a lazy Rust variable has its address before it is initialized
		ahead := c.session.In(scope.Thread)
		ahead.Env().AssumeInitialized = true
		if future, err := addressOf(w.expression, ahead); err == nil {
			addr, unknown = future, nil
		}
	}
	var root *program.Variable
	if name, ok := w.expression.Root(); ok {
		root, _ = scope.Variable(name) // there is none for a local
	}
	if root != nil {
		w.root, w.perThread = c.session.SpellingOf(root), root.PerThread()
		if start, err := c.session.Address(root, scope.Thread.ID, nil); err == nil && unknown == nil {
			w.offset, w.inRoot = addr-start, addr-start < root.Size
		}
	}
	if w.perThread && (errors.Is(unknown, fault.NotAllocated) || errors.Is(unknown, fault.NotReady) || errors.Is(unknown, fault.Unreadable)) {
		return nil // other threads may have a copy, and this one later
	}
	if unknown == nil && !w.perThread && !w.inRoot {
		w.fixed = addr
		return c.session.Target.ReadMemory(addr, make([]byte, w.size))
	}
	return unknown
}

// standsForTarget reports whether t is a Fortran pointer or allocatable, whose assignments write what it points to.
func standsForTarget(t *ctype.Type) bool {
	t = t.Underlying()
	return t.Kind == ctype.Pointer && t.Fortran
}

func addressOf(e *expr.Expr, scope *session.Scope) (uint64, error) {
	v, err := e.Eval(scope)
	if err == nil {
		v, err = v.Referent()
	}
	if err == nil && standsForTarget(v.Type) {
		v, err = expr.Plain(v)
	}
	if err != nil {
		return 0, err
	}
	if addr, ok := v.Address(); ok {
		return addr, nil
	}
	if _, err := v.Bytes(); err != nil {
		return 0, err
	}
	return 0, fault.Unsupported.Errorf("cannot watch %s: it has no address, being a bitfield, in a register, or computed; "+
		"for an address, write *(long *)ADDRESS", e.Text)
}

// tryWatch sets all watchpoints and a new one for a moment, to learn whether they fit.
func (c *Controller) tryWatch(b *Breakpoint) error {
	if err := c.pause(c.session.Monitor.Context()); err != nil {
		return err
	}
	err := c.installWatches(append(c.Breakpoints(), b))
	return errors.Join(err, c.installWatches(nil))
}
