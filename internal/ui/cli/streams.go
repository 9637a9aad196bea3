package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/spool"
	"github.com/tlv/tlv/internal/ui/view"
)

const (
	// writeAhead is how far tlv gets ahead of its reader when waiting costs the target nothing.
	writeAhead = 64 << 10
	// orderPatience is how long a launched program waits for tlv's lines to come out before its own.
	orderPatience = 100 * time.Millisecond
	// stallTime is how long a reader takes nothing before it counts as stalled.
	stallTime = time.Second
)

var errStalled = errors.New("the output's reader has stalled, and the rest is lost; write to a file to keep it all")

// streams are tlv's standard output and error. Writing to the spools themselves never waits.
type streams struct {
	guard          *guard
	stdout, stderr *spool.Spool
	session        *session.Session // nil unless one is open
}

func newStreams(g *guard) *streams {
	s := &streams{guard: g, stdout: spoolFor(os.Stdout, g.abort), stderr: spoolFor(os.Stderr, func() {})}
	out, _ := os.Stdout.Stat()
	errs, _ := os.Stderr.Stat()
	if os.SameFile(out, errs) {
		s.stderr = s.stdout // one queue keeps their order
	}
	return s
}

func spoolFor(file *os.File, broken func()) *spool.Spool {
	if isTerminal(file) {
		return spool.New(unstoppable{file}, broken)
	}
	return spool.New(file, broken)
}

func (s *streams) printError(err error) {
	view.NewPage(s.stderr, s.stderr).Errorf("tlv: %s", view.ErrorOf(err).Message)
}

// results and remarks are standard output and error for commands.
func (s *streams) results() io.Writer { return paced{s, s.stdout} }
func (s *streams) remarks() io.Writer { return paced{s, s.stderr} }

func (s *streams) congested() bool {
	return max(s.stdout.Backlog(), s.stderr.Backlog()) > spool.Congested
}

// A paced writer waits for its reader as far as the target can afford.
type paced struct {
	*streams
	to *spool.Spool
}

func (p paced) Write(data []byte) (int, error) {
	if err := p.stdout.Err(); err != nil {
		return 0, err // that has cut the command short, which is not worth a remark
	}
	ctx := p.guard.context()
	if p.to.Backlog() > spool.Full && p.holdsTarget() && !p.to.Wait(ctx, stallTime) {
		p.to.Fail(errStalled)
	}
	n, err := p.to.Write(data)
	switch {
	case p.session != nil && p.session.Relaunch != nil && p.holdsTarget():
		p.to.Wait(ctx, orderPatience)
	case p.to.Backlog() > writeAhead && !p.holdsTarget():
		p.await(ctx, p.to)
	}
	return n, err
}

func (s *streams) holdsTarget() bool {
	return s.session != nil && s.session.Target.Pauser != nil && s.session.Target.Pauser.Paused()
}

// await waits for readers for as long as they take, and obeys Ctrl-C and Ctrl-Z meanwhile.
func (s *streams) await(ctx context.Context, spools ...*spool.Spool) {
	for _, to := range spools {
		for to.Backlog() > 0 && ctx.Err() == nil {
			if suspend := s.guard.monitor.Suspendable(ctx, func(ctx context.Context) { to.Wait(ctx, spool.Forever) }); suspend != nil {
				suspend()
			}
		}
	}
}

// catchUp waits between commands until all output has been read, or for Ctrl-C.
func (s *streams) catchUp() {
	s.guard.run(func(ctx context.Context) { s.await(ctx, s.stdout, s.stderr) })
}

// flush writes what the readers will still take, and says why if that is not all of standard output.
func (s *streams) flush(ctx context.Context) {
	if !s.stdout.Wait(ctx, stallTime) {
		s.stdout.Fail(errStalled)
	}
	if err := s.stdout.Err(); err != nil && !errors.Is(err, syscall.EPIPE) {
		s.printError(err)
	}
	s.stderr.Wait(ctx, stallTime)
}
