// Package monitor lets slow work in any layer show progress and warnings to the user, and
// notice when the user interrupts.
package monitor

import (
	"context"
	"fmt"
	"sync"
)

// Display shows progress and warnings. A Monitor calls it from one goroutine at a time.
type Display interface {
	Progress(label string, done, total uint64)
	EndProgress()
	Warn(message string)
}

// Monitor is safe for concurrent use. A nil Monitor shows nothing and never interrupts.
type Monitor struct {
	display     Display
	suspensions chan func()

	mu         sync.Mutex
	command    context.Context
	warned     map[string]bool
	background []func()
}

// New returns a Monitor that reports to display.
func New(display Display) *Monitor {
	return &Monitor{display: display, suspensions: make(chan func()), command: context.Background(), warned: map[string]bool{}}
}

// Watch makes ctx the context of all work until the returned function is called. Lazy reads
// happen far below any call that could pass a context, so they ask the Monitor.
func (m *Monitor) Watch(ctx context.Context) (restore func()) {
	if m == nil {
		return func() {}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	previous := m.command
	m.command = ctx
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.command = previous
	}
}

// Context returns the context of the running command. Work that it cancels must be
// able to start again, so never cache its error.
func (m *Monitor) Context() context.Context {
	if m == nil {
		return context.Background()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.command
}

// Progress reports how far some work has come, and returns an error if it should stop.
func (m *Monitor) Progress(label string, done, total uint64) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.display.Progress(label, done, total)
	return m.command.Err()
}

// EndProgress reports that the work has ended, complete or not.
func (m *Monitor) EndProgress() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.display.EndProgress()
}

// AddBackground registers a function that stops some background work, for the next StopBackground.
func (m *Monitor) AddBackground(stop func()) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.background = append(m.background, stop)
}

// StopBackground stops read-ahead work, to free the processors for something urgent.
func (m *Monitor) StopBackground() {
	if m == nil {
		return
	}
	m.mu.Lock()
	background := m.background
	m.background = nil
	m.mu.Unlock()
	for _, stop := range background {
		stop()
	}
}

// Warnf shows a warning, unless the same one was shown before.
func (m *Monitor) Warnf(format string, args ...any) {
	if m == nil {
		return
	}
	message := fmt.Sprintf(format, args...)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.warned[message] {
		m.warned[message] = true
		m.display.Warn(message)
	}
}
