// Package top samples expressions in every thread of a process that keeps running.
package top

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// Sampler takes samples. A thread is stopped at most once, to read its pointer.
type Sampler struct {
	session     *session.Session
	expressions []*expr.Expr
	selector    string
	previous    map[int]threadSample
	taken       int
}

// NewSampler takes over a session, to sample the threads that a selector names.
func NewSampler(s *session.Session, texts []string, selector string) (*Sampler, error) {
	sampler := &Sampler{session: s, selector: selector}
	for _, text := range texts {
		expressions, err := expr.ParseColumns(text)
		if err != nil {
			return nil, err
		}
		sampler.expressions = append(sampler.expressions, expressions...)
	}
	// Registers, and so local variables, can be read only by stopping the thread.
	if !s.Target.Nonblocking { // which has its own refusal
		s.Target.Registers = nil
	}
	s.Target.Writer = readOnly{}
	return sampler, nil
}

type readOnly struct{}

func (readOnly) WriteMemory(uint64, []byte) error {
	return fault.Unsupported.Errorf("top only reads; use `tlv attach` to change a variable")
}

// Sample is the threads at one moment. Their values were read one after another.
type Sample struct {
	Order Order

	number  int
	time    time.Time
	labels  []string
	titles  []string
	threads []threadSample
}

type threadSample struct {
	view.ThreadRow
	time     time.Time
	readings []session.Reading
	rates    []*float64 // changes per second; nil where there is none
}

// Take returns the next sample. It fails once the process is gone.
func (s *Sampler) Take(ctx context.Context) (*Sample, error) {
	if err := s.session.Refresh(); err != nil {
		return nil, err
	}
	// After the first sample, the chosen threads may all end, and others come.
	threads, err := s.session.Choose(s.selector)
	if err != nil && s.taken == 0 {
		return nil, err
	}
	s.taken++
	sample := &Sample{number: s.taken, labels: s.session.LabelNames()}
	for _, e := range s.expressions {
		sample.titles = append(sample.titles, cmp.Or(e.Name, e.Text))
	}
	latest := map[int]threadSample{}
	for _, thread := range threads {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if taken, alive := s.takeThread(thread); alive {
			latest[thread.ID], sample.threads = taken, append(sample.threads, taken)
		}
	}
	s.previous, sample.time = latest, time.Now()
	return sample, nil
}

func (s *Sampler) takeThread(thread backend.Thread) (taken threadSample, alive bool) {
	scope := s.session.In(thread)
	scope.MultiThread = true
	if s.session.Steady(func() { taken.ThreadRow = view.RowOf(scope) }) != nil {
		clear(taken.Labels)
	}
	for _, e := range s.expressions {
		taken.readings = append(taken.readings, s.read(scope, e))
	}
	taken.time = time.Now()
	// If it ended meanwhile, what was read may belong to the thread that got its stack.
	if _, err := s.session.Target.ThreadPointer(thread.ID); errors.Is(err, fault.Unreadable) {
		return taken, false
	}
	taken.rates = make([]*float64, len(taken.readings))
	if before, seen := s.previous[thread.ID]; seen {
		for i := range taken.rates {
			taken.rates[i] = rate(before.readings[i], taken.readings[i], taken.time.Sub(before.time))
		}
	}
	return taken, true
}

// read gives no value that was read while its library was replaced. It tries again with the libraries as they are now.
func (s *Sampler) read(scope *session.Scope, e *expr.Expr) (reading session.Reading) {
	const attempts = 3
	for range attempts {
		if err := s.session.Steady(func() { reading = scope.Read(e, s.session.Limits) }); err != nil {
			reading = session.Reading{Thread: scope.Thread, Expr: e.Text, Name: e.Name, Err: err}
		}
		if fault.CodeOf(reading.Err) != fault.NotReady || s.session.Program.Refresh() != nil {
			break
		}
	}
	return reading
}

func rate(before, after session.Reading, elapsed time.Duration) *float64 {
	from, to := quantity(before), quantity(after)
	if from == nil || to == nil || elapsed <= 0 {
		return nil
	}
	change, _ := new(big.Rat).Sub(to, from).Float64()
	if perSecond := change / elapsed.Seconds(); !math.IsInf(perSecond, 0) {
		return &perSecond
	}
	return nil
}

// quantity returns a reading's number, unless it is an address, a bool or an enum.
func quantity(reading session.Reading) *big.Rat {
	if reading.Node == nil || reading.Node.Kind != render.Number || reading.Value.Kind() == ctype.Enum {
		return nil
	}
	number, _ := reading.Node.Number()
	return number
}

// ExpressionError returns the error of an expression that is invalid in every thread.
func (s *Sample) ExpressionError() error {
	for column := range s.titles {
		var invalid error
		for _, thread := range s.threads {
			invalid = thread.readings[column].Err
			if !slices.Contains([]fault.Code{fault.NoSymbol, fault.Ambiguous, fault.Syntax, fault.Unsupported, fault.MissingFile}, fault.CodeOf(invalid)) {
				invalid = nil
				break
			}
		}
		if invalid != nil {
			return invalid
		}
	}
	return nil
}

// Loop takes samples at a steady pace and shows them.
type Loop struct {
	Sampler  *Sampler
	Interval time.Duration
	Count    int // 0 for no end
	Order    Order
	Output   view.Output
	// OpenScreen, if set, gives the terminal to use in place of Output.
	OpenScreen func() (*Screen, error)
	// Suspensions are obeyed between samples, when no thread is stopped.
	Suspensions <-chan func()
}

// Run ends when the count is reached, the user quits, or the process is gone.
func (l *Loop) Run(ctx context.Context) error {
	sample, err := l.Sampler.Take(ctx)
	if err != nil {
		return err
	}
	if invalid := sample.ExpressionError(); invalid != nil {
		if _, forPrograms := l.Output.(*view.Records); forPrograms {
			l.Output.Show(sample)
		}
		return invalid
	}
	show := func() { l.Output.Show(sample) }
	var keys <-chan string
	if l.OpenScreen != nil {
		screen, err := l.OpenScreen()
		if err != nil {
			return err
		}
		defer func() { _ = screen.Close() }()
		show, keys = func() { screen.Draw(sample) }, screen.Keys
	}
	ticker := time.NewTicker(l.Interval)
	defer ticker.Stop()
	for sample.Order = l.Order; ; {
		show()
		if sample.number == l.Count {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case suspend := <-l.Suspensions:
			suspend()
		case key := <-keys:
			if sample.Press(key) {
				return nil
			}
			continue
		case <-ticker.C:
		}
		order := sample.Order
		sample, err = l.Sampler.Take(ctx)
		if err != nil {
			return err
		}
		sample.Order = order
	}
}
