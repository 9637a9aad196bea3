package tracee

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
)

// Stop seizes and stops every thread of a process. tids are those that it had a moment ago.
func (g *Group) Stop(ctx context.Context, memory *Memory, tids []int) error {
	g.process.pid, g.process.memory = memory.pid, memory
	for {
		before := len(g.process.threads)
		ended, err := g.process.seize(tids)
		if err != nil {
			return err
		}
		if g.HaltedAt.IsZero() {
			g.HaltedAt = time.Now()
		}
		grew := len(g.process.threads) > before
		if err := g.events.halt(ctx); err != nil {
			return err
		}
		if err := errors.Join(memory.Check(), ctx.Err()); err != nil {
			return err
		}
		// Stopped threads create no others, so if the count agrees, none is missing.
		// Threads that have ended can stay listed, but a listing may also skip live ones
		// while others exit, so they count only if they are still there.
		count, err := procfs.CountThreads(g.process.pid)
		if err != nil || g.stops.exited {
			return errExited(g.process.pid)
		}
		if len(g.process.threads) > 0 && (count == len(g.process.threads) || !grew && count == len(g.process.threads)+g.process.stillListed(ended)) {
			return nil
		}
		if tids, err = procfs.Threads(g.process.pid); err != nil {
			return errExited(g.process.pid)
		}
	}
}

// Visit stops some threads of a running process, each only for as long as visit takes.
func (g *Group) Visit(ctx context.Context, memory *Memory, tids []int, visit func(tid int)) error {
	const batchSize = 32 // small enough that no thread waits long for its turn
	g.process.pid, g.process.memory = memory.pid, memory
	visitStopped := func() {
		for _, t := range g.process.all() {
			if t.stopped {
				visit(int(t.Thread))
				_ = g.release(t) // it fails only for a thread that was killed
			}
		}
	}
	for batch := range slices.Chunk(tids, batchSize) {
		if _, err := g.process.seize(batch); err != nil {
			return err
		}
		if err := g.events.haltThen(ctx, visitStopped); err != nil {
			return err
		}
	}
	return memory.Check()
}
