package dap

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
)

const (
	// maxQueued bounds the requests that wait for their turn.
	maxQueued = 16384
	// finishTime is how long earlier requests may go on after the editor has said that it is done.
	finishTime = time.Second
	// abandonTime is how long they may then take to notice that they are canceled.
	abandonTime = 2 * time.Second
)

// An inbox holds the requests that have had no response. It reads on whatever the server is
// doing, so that cancel and disconnect get through.
type inbox struct {
	queue chan *request // closed when the editor has gone

	mu         sync.Mutex
	unanswered map[*request]bool
}

func newInbox() *inbox {
	return &inbox{queue: make(chan *request, maxQueued), unanswered: map[*request]bool{}}
}

func (in *inbox) add(r *request) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	select {
	case in.queue <- r:
		in.unanswered[r] = true
		return true
	default:
		return false
	}
}

func (in *inbox) remove(r *request) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.unanswered, r)
}

// cancel cancels the chosen requests, except those that end the session.
func (in *inbox) cancel(chosen func(*request) bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for r := range in.unanswered {
		if chosen(r) && !r.endsTarget() {
			r.cancel()
		}
	}
}

func (r *request) endsTarget() bool { return r.Command == "disconnect" || r.Command == "terminate" }

// read fills the inbox until the editor goes. It sends the reason before the server can see that.
func (s *Server) read(from io.Reader, reason chan<- error) {
	reason <- readRequests(from, s.deliver)
	close(s.inbox.queue)
	go s.hurry(s.ctx, nil)
}

func (s *Server) deliver(r *request) bool {
	r.ctx, r.cancel = context.WithCancel(s.ctx)
	switch {
	case r.Command == "cancel" && r.malformed == nil:
		var args protocol.CancelArguments
		err := json.Unmarshal(r.Arguments, &args)
		s.respond(r, nil, err)
		s.inbox.cancel(func(other *request) bool { return err == nil && other.Seq == args.RequestId })
	case !s.inbox.add(r):
		s.respond(r, nil, fault.Unsupported.Errorf("more than %d requests are waiting; wait for responses", maxQueued))
		if r.endsTarget() {
			s.hangUp()
		}
	case r.endsTarget():
		go s.hurry(r.ctx, r)
	}
	return s.ctx.Err() == nil
}

// respond sends a request's one response.
func (s *Server) respond(r *request, body any, err error) {
	s.inbox.remove(r)
	s.editor.respond(r, body, err)
	r.cancel()
}

// hurry clears the way for the last request, which is nil if the editor has simply gone, until served ends.
func (s *Server) hurry(served context.Context, last *request) {
	inTime := func(limit time.Duration) bool {
		select {
		case <-served.Done():
			return true
		case <-time.After(limit):
			return false
		}
	}
	if inTime(finishTime) {
		return
	}
	s.inbox.cancel(func(*request) bool { return true })
	if inTime(abandonTime) || s.closing.Load() || s.Abandon == nil {
		return
	}
	err := s.Close()
	if last != nil {
		s.editor.respond(last, none{}, err)
	}
	s.terminated()
	s.editor.flush(context.Background())
	s.Abandon()
}
