package proc

import (
	"cmp"
	"context"

	"github.com/tlv/tlv/internal/debugger/snapshot"
)

// Snapshot runs read on one moment of the target, and returns its result. A running process is paused only
// while the memory that read needs is copied, and is running again afterwards.
//
// To learn what is needed, Snapshot may call read up to three times, and returns the last result.
// So read must have no effect but its result and [Value.Set], and must pass on errors that it
// does not expect. A [Value] reads the target anew when it is used, so return plain Go data.
// Everything that read does with the target gives up when ctx ends.
func Snapshot[T any](ctx context.Context, t *Target, read func() (T, error)) (T, error) {
	return cancelable(ctx, t, func() (result T, err error) {
		s := t.interpreter.Snapshot
		failure := s.Take(ctx, false, func(*snapshot.Attempt) {
			result, err = *new(T), s.Ready(ctx)
			if err == nil {
				result, err = read()
			}
		})
		if failure != nil {
			return *new(T), failure
		}
		return result, err
	})
}

// cancelable runs work, and interrupts whatever it does on the target when ctx ends.
func cancelable[T any](ctx context.Context, t *Target, work func() (T, error)) (result T, err error) {
	if t.closed {
		return result, errClosed
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	defer t.session.Monitor.Watch(ctx)()
	result, err = work()
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return result, err
}
