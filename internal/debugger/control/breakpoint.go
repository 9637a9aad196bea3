package control

import (
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/expr"
)

// Kind says what a Breakpoint does.
type Kind string

// The kinds.
const (
	Break Kind = "breakpoint"
	Trace Kind = "tracepoint" // reports through Notify, and goes on
	Watch Kind = "watchpoint"
)

// Request describes a breakpoint, tracepoint or watchpoint.
type Request struct {
	Kind Kind
	// Location is FUNCTION, FILE:LINE, LINE or *ADDRESS. For Watch it is an expression.
	// It is read in the selected frame of the first of Threads, or else of the selected thread.
	Location string
	// Condition, if not nil, is evaluated in the thread that hits.
	Condition *expr.Expr
	// OnHit, if not nil, chooses among the hits by their number, from 1.
	OnHit func(hits int) bool
	// Threads, if not empty, are the only ones that count. With Foreign they are the owners.
	Threads []int
	// Values are what a tracepoint shows in place of the arguments.
	Values []*expr.Expr
	// Foreign makes a watchpoint catch writes to a thread's copy by the other threads. Without
	// Threads, that is the selected thread's copy.
	Foreign bool
}

// Breakpoint is a Request that has been accepted. Only the Controller changes it.
type Breakpoint struct {
	Request
	ID int
	// Hits counts the hits whose thread and condition matched.
	Hits int

	location *location
	sites    map[*program.Module][]Site // of the modules that have any
	searched []*program.Module
	watch    *watch
}

// Sites returns where a breakpoint is, in order of address. It is pending if there are none.
func (b *Breakpoint) Sites() []Site {
	var all []Site
	for _, sites := range b.sites {
		all = append(all, sites...)
	}
	slices.SortFunc(all, bySiteAddress)
	return all
}

// Pending reports whether a breakpoint waits for a library to be loaded.
func (b *Breakpoint) Pending() bool { return b.Kind != Watch && len(b.sites) == 0 }

func (b *Breakpoint) counts(tid int) bool {
	return len(b.Threads) == 0 || slices.Contains(b.Threads, tid)
}

// Breakpoints lists breakpoints, tracepoints and watchpoints by ID.
func (c *Controller) Breakpoints() []*Breakpoint { return slices.Clone(c.breakpoints) }

// Find returns the breakpoint that has an ID.
func (c *Controller) Find(id int) (*Breakpoint, error) {
	if i := slices.IndexFunc(c.breakpoints, func(b *Breakpoint) bool { return b.ID == id }); i >= 0 {
		return c.breakpoints[i], nil
	}
	return nil, fault.NoSymbol.Errorf("there is no breakpoint %d; `breakpoints` lists them", id)
}

// Add makes a breakpoint. A location that no loaded module has gives a pending one.
// Only a watchpoint pauses the process.
func (c *Controller) Add(request Request) (*Breakpoint, error) {
	b, err := c.prepare(request)
	if err == nil && b.Kind == Watch {
		err = c.tryWatch(b)
	}
	if err != nil {
		return nil, err
	}
	c.lastID++
	b.ID, c.breakpoints = c.lastID, append(c.breakpoints, b)
	return b, nil
}

// Preload does the slow lookups of Add, which need no pause, and changes nothing.
func (c *Controller) Preload(request Request) error {
	b, err := c.prepare(request)
	if err != nil {
		return err
	}
	// Locals of the breakpoint's frame are not found yet, but this loads the index.
	for _, e := range append([]*expr.Expr{b.Condition}, b.Values...) {
		if e != nil {
			_, _ = e.EvalType(c.scopeOf(b))
		}
	}
	return nil
}

func (c *Controller) prepare(request Request) (b *Breakpoint, err error) {
	if err := c.checkLive(); err != nil {
		return nil, err
	}
	if err := checkCondition(request.Condition); err != nil {
		return nil, err
	}
	b = &Breakpoint{Request: request, sites: map[*program.Module][]Site{}}
	if b.Kind == Watch {
		return b, c.parseWatch(b)
	}
	b.location, err = c.parseLocation(b)
	if err != nil {
		return nil, err
	}
	return b, c.resolveFirst(b)
}

func checkCondition(condition *expr.Expr) error {
	if condition != nil && condition.Mutates() {
		return fault.Syntax.Errorf("a condition cannot assign; compare with ==")
	}
	return nil
}

// SetCondition replaces a breakpoint's condition, or with nil removes it.
func (c *Controller) SetCondition(b *Breakpoint, condition *expr.Expr) error {
	err := checkCondition(condition)
	if err == nil {
		b.Condition = condition
	}
	return err
}

// Clear removes a breakpoint, with its hits that are not reported yet.
func (c *Controller) Clear(b *Breakpoint) {
	c.breakpoints = slices.DeleteFunc(c.Breakpoints(), func(other *Breakpoint) bool { return other == b })
}

// carryOver adapts the breakpoints to a new program. Of the old threads, only the main one has a successor.
func (c *Controller) carryOver(oldMain int) {
	for _, b := range c.Breakpoints() {
		switch {
		case !b.counts(oldMain):
			c.session.Monitor.Warnf("%s %d is cleared: its threads belonged to the old program", b.Kind, b.ID)
			c.Clear(b)
		case b.watch != nil && b.watch.fixed != 0, b.location != nil && b.location.absolute:
			c.session.Monitor.Warnf("%s %d is cleared: its address belonged to the old program", b.Kind, b.ID)
			c.Clear(b)
		case len(b.Threads) > 0:
			b.Threads = []int{c.session.Threads()[0].ID}
		}
		if b.watch != nil {
			b.watch.copies = nil
		}
	}
}
