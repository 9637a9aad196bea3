package monitor

import (
	"context"
	"errors"
)

// ErrBriefly is the cause of an interruption after which the work will go on. What is under
// way should be finished, and not given up.
var ErrBriefly = errors.New("interrupted for a moment")

// Suspensions carries Ctrl-Z. A stopped tlv would hold a process that it traces, so long work receives
// from here, lets the process go, and then calls the function, which returns when tlv runs again.
func (m *Monitor) Suspensions() chan func() {
	if m == nil {
		return nil
	}
	return m.suspensions
}

// Suspendable runs work with a context that a suspension ends. It returns that suspension, or nil.
func (m *Monitor) Suspendable(ctx context.Context, work func(context.Context)) (suspend func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	received := make(chan func(), 1)
	go func() {
		defer close(received)
		select {
		case suspend := <-m.Suspensions():
			received <- suspend
			cancel(ErrBriefly)
		case <-ctx.Done():
		}
	}()
	defer func() {
		cancel(nil)
		suspend = <-received
	}()
	work(ctx)
	return nil
}
