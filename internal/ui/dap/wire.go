package dap

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/spool"
	"github.com/tlv/tlv/internal/ui/view"
)

// maxMessage bounds a header, as go-dap does not. Its own limit on a body is 4 MiB.
const maxMessage = 5 << 20

const (
	// stallTime is how long the editor takes nothing before it counts as stalled.
	stallTime = time.Second
	// flushTime is how long a stalled editor gets to come back for the last messages.
	flushTime = 3 * time.Second
)

// A request is a message from the editor, whose arguments its handler decodes.
type request struct {
	protocol.Request
	Arguments json.RawMessage `json:"arguments"`

	malformed error
	ctx       context.Context // ends when the request is canceled or answered
	cancel    context.CancelFunc
}

// readRequests passes on each message, until deliver refuses one or the stream ends.
func readRequests(from io.Reader, deliver func(*request) bool) error {
	limited := &io.LimitedReader{R: from}
	buffered := bufio.NewReader(limited)
	for {
		limited.N = maxMessage
		content, err := protocol.ReadBaseMessage(buffered)
		if _, broken := errors.AsType[*protocol.BaseProtocolError](err); broken {
			return fault.Syntax.Errorf("the client does not speak the Debug Adapter Protocol: %w", err)
		}
		if err != nil && limited.N == 0 {
			return fault.Syntax.Errorf("the client sent a header of more than %d MiB", maxMessage>>20)
		}
		if err != nil || !deliver(parseRequest(content)) {
			return nil // an editor may go at any moment
		}
	}
}

func parseRequest(content []byte) *request {
	r := &request{}
	if err := json.Unmarshal(content, r); err != nil {
		r.malformed = fault.Syntax.Errorf("malformed message: %w", err)
	} else if r.Type != "request" {
		r.malformed = fault.Syntax.Errorf("a message of type %q is not a request", r.Type)
	}
	return r
}

// A sender numbers and writes messages. It is safe for concurrent use.
type sender struct {
	to      *spool.Spool
	dropped atomic.Int64 // bytes of output, not yet reported

	mu  sync.Mutex
	seq int
}

func (s *sender) send(header *protocol.ProtocolMessage, message protocol.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.to.Backlog() > spool.Full {
		s.to.Fail(errors.New("the editor has stopped reading"))
	}
	s.seq++
	header.Seq = s.seq
	if err := protocol.WriteProtocolMessage(s.to, message); err != nil {
		s.to.Fail(err)
	}
}

// flush gives the editor a moment to take the last messages, and longer while it keeps reading.
func (s *sender) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTime)
	defer cancel()
	s.to.Wait(ctx, spool.Forever)
	s.to.Wait(context.Background(), stallTime)
}

// outputOrDrop is for what the target causes, which has no end.
func (s *sender) outputOrDrop(category, text string) {
	if s.to.Backlog() > spool.Congested {
		s.dropped.Add(int64(len(text)))
		return
	}
	s.reportDropped()
	s.output(category, text)
}

func (s *sender) reportDropped() {
	if size := s.dropped.Swap(0); size > 0 {
		s.output("console", fmt.Sprintf("warning: dropped %d bytes of output, because the editor was not reading\n", size))
	}
}

func (s *sender) event(name string, body any) {
	message := &struct {
		protocol.Event
		Body any `json:"body,omitempty"`
	}{Body: body}
	message.Type, message.Event.Event = "event", name
	s.send(&message.ProtocolMessage, message)
}

func (s *sender) respond(r *request, body any, err error) {
	message := &struct {
		protocol.Response
		Body any `json:"body,omitempty"`
	}{protocol.Response{RequestSeq: r.Seq, Command: r.Command, Success: err == nil}, body}
	message.Type = "response"
	if shown := view.ErrorOf(err); shown != nil {
		// Editors take braces in a format for placeholders, so the text goes in as a variable.
		message.Message = shown.Message
		if r.ctx.Err() != nil {
			message.Message = "cancelled" //nolint:misspell // the protocol's word
		}
		message.Body = protocol.ErrorResponseBody{Error: &protocol.ErrorMessage{
			Id: 1, Format: "{_message}", Variables: map[string]string{"_message": shown.Message, "code": string(shown.Code)},
			ShowUser: r.Command == "launch" || r.Command == "attach",
		}}
	}
	s.send(&message.ProtocolMessage, message)
}

func (s *sender) output(category, text string) {
	s.event("output", protocol.OutputEventBody{Category: category, Output: text})
}

// typed makes a handler of a function that takes decoded arguments.
func typed[Arguments, Body any](handle func(*Server, Arguments) (Body, error)) func(*Server, json.RawMessage) (any, error) {
	return func(s *Server, raw json.RawMessage) (any, error) {
		var arguments Arguments
		if err := json.Unmarshal([]byte(cmp.Or(string(raw), "null")), &arguments); err != nil {
			return nil, fault.Syntax.Errorf("malformed arguments: %w", err)
		}
		return handle(s, arguments)
	}
}

// none stands for the arguments of a request, or the body of a response, that has none.
type none struct{}

// A stream turns what is written to it into output events.
type stream struct {
	editor   *sender
	category string
	partial  []byte // the start of a character, which JSON could not carry alone
}

func (s *stream) Write(data []byte) (int, error) {
	s.partial = append(s.partial, data...)
	whole := len(s.partial)
	for i := whole - 1; i >= 0 && i > len(s.partial)-utf8.UTFMax; i-- {
		if !utf8.FullRune(s.partial[i:]) {
			whole = i
		}
	}
	if whole > 0 {
		// A program that writes faster than the editor reads is slowed, as by a terminal, but never held.
		if s.editor.to.Backlog() > spool.Congested {
			ctx, cancel := context.WithTimeout(context.Background(), stallTime)
			s.editor.to.Wait(ctx, stallTime)
			cancel()
		}
		s.editor.outputOrDrop(s.category, string(s.partial[:whole]))
	}
	s.partial = append(s.partial[:0], s.partial[whole:]...)
	return len(data), nil
}

// warnings is the monitor.Display of a session in an editor.
type warnings struct{ editor *sender }

func (warnings) Progress(string, uint64, uint64) {}
func (warnings) EndProgress()                    {}

func (w warnings) Warn(message string) {
	w.editor.output("console", "warning: "+render.Escape(message)+"\n")
}
