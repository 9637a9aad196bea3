// Package session holds one user's view of a program: the selected thread, earlier
// results, labels and limits. It evaluates expressions in that view.
package session

import (
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/printers"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// Session is not safe for concurrent use.
type Session struct {
	*program.Program
	State
	Stacks *stack.Walker

	// Close releases the target and its files. It kills a process that tlv started.
	Close func() error
	// Release makes Close leave a process that tlv started running. It is nil for any other.
	Release func() error
	// Relaunch kills such a process and starts the program again. It is nil for any other.
	Relaunch func() (*backend.Target, error)

	threads        []backend.Thread
	threadIndex    map[int]int // by id; made when first needed
	openLabels     []string    // those being evaluated, since one can use another
	heap           *heap.Heap
	heapAllocators []heap.Allocator // that heap was made with
}

// State is everything that commands change in a Session.
type State struct {
	Thread int // selected
	Frame  int // selected, in that thread
	// Origin is the selected stack, if that is not the thread's own.
	Origin stack.Origin
	Limits render.Options
	Labels []Label
	// Displays are shown at each stop. Replace the slice to change them. Their numbers are not reused.
	Displays    []Display
	LastDisplay int
	// Printers are tried in order.
	Printers []value.Printer
	// Substitutions are tried in order. Replace the slice to change them.
	Substitutions []Substitution

	history    []value.Value
	variables  map[string]userVariable
	allocators []heap.Allocator
	functions  map[string]Function // replaced, and never changed
	// usersPrinters is how many of Printers, from the first on, users have defined.
	usersPrinters int
}

// Label names threads by the value of an expression, such as their shard.
type Label struct {
	Name string
	Expr *expr.Expr
}

// Display is a print command that runs at each stop.
type Display struct {
	ID   int
	Line string
}

// Clone returns a copy that is not affected by later changes.
func (s State) Clone() State {
	s.Labels, s.Printers, s.history = slices.Clone(s.Labels), slices.Clone(s.Printers), slices.Clone(s.history)
	s.variables = maps.Clone(s.variables)
	for name, variable := range s.variables {
		s.variables[name] = userVariable{variable.shared, maps.Clone(variable.own)}
	}
	return s
}

// New returns a session in which the thread that crashed, or else the main one, is selected.
func New(p *program.Program, closeAll func() error) (*Session, error) {
	s := &Session{Program: p, Close: closeAll, Stacks: stack.New(p), State: State{
		Limits: render.Options{
			MaxDepth: render.DefaultMaxDepth, MaxElements: render.DefaultMaxElements, MaxString: render.DefaultMaxString,
		},
		Printers:  printers.Builtin(),
		variables: map[string]userVariable{},
	}}
	s.Printers = append(s.Printers, s.presentCoroutine)
	return s, s.Refresh()
}

// Refresh updates the threads and the modules after the target has run.
func (s *Session) Refresh() error {
	s.Stacks.Forget()
	if s.Target.Pauser != nil {
		s.heap = nil
	}
	threads, err := s.Target.Threads()
	if err != nil {
		return err
	}
	if len(threads) == 0 {
		return fault.Unreadable.Errorf("the target has no threads")
	}
	s.threads, s.threadIndex = threads, nil
	if _, err := s.FindThread(s.Thread); err != nil {
		if s.Thread != 0 {
			s.Monitor.Warnf("thread %d has exited; thread %d is selected now", s.Thread, threads[0].ID)
		}
		crashed := slices.IndexFunc(threads, func(t backend.Thread) bool { return t.Signal != 0 })
		s.Select(threads[max(crashed, 0)].ID)
	}
	return s.Program.Refresh()
}

// Threads lists the threads as of the latest Refresh, the main one first.
func (s *Session) Threads() []backend.Thread { return s.threads }

// FindThread returns the thread that has an id.
func (s *Session) FindThread(id int) (backend.Thread, error) {
	if s.threadIndex == nil {
		s.threadIndex = make(map[int]int, len(s.threads))
		for i, thread := range slices.Backward(s.threads) {
			s.threadIndex[thread.ID] = i
		}
	}
	if i, ok := s.threadIndex[id]; ok {
		return s.threads[i], nil
	}
	return backend.Thread{}, fault.NoSymbol.Errorf("no thread has the id %d; `threads` lists them", id)
}

// Selected returns the selected thread.
func (s *Session) Selected() backend.Thread {
	thread, _ := s.FindThread(s.Thread) // Refresh keeps the selection valid
	return thread
}

// Select selects a thread's innermost frame.
func (s *Session) Select(id int) { s.Thread, s.Frame, s.Origin = id, 0, stack.Origin{} }

// Remember keeps a result as the next of $1, $2 and so on.
func (s *Session) Remember(v value.Value) {
	// A copy keeps its contents when the process runs on, but a large one would lengthen the pause.
	const maxCopied = 64 << 10
	if size, err := v.Type.Sizeof(); err == nil && size <= maxCopied {
		if copied, err := v.Copy(); err == nil {
			v = copied
		}
	}
	s.history = append(s.history, v)
}

// DefinePrinter puts a user's printer before all others.
func (s *Session) DefinePrinter(pattern string, present printers.Present) error {
	err := s.insertPrinter(0, pattern, present)
	if err == nil {
		s.usersPrinters++
	}
	return err
}

// DefineShippedPrinter puts the printer of a script that comes with tlv behind the users', and before all others.
func (s *Session) DefineShippedPrinter(pattern string, present printers.Present) error {
	return s.insertPrinter(s.usersPrinters, pattern, present)
}

func (s *Session) insertPrinter(position int, pattern string, present printers.Present) error {
	printer, err := printers.Custom(pattern, present, s.Monitor)
	if err == nil {
		s.Printers = slices.Concat(s.Printers[:position], []value.Printer{printer}, s.Printers[position:])
	}
	return err
}

// LabelNames lists the labels in the order of Scope.Labels.
func (s State) LabelNames() []string {
	var names []string
	for _, label := range s.Labels {
		names = append(names, label.Name)
	}
	return names
}
