package dap

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/view"
)

type frameID struct{ thread, number int }

// scopeOf returns the scope of a frame, or with 0 that of the selected thread.
func (s *Server) scopeOf(reference int) (*session.Scope, error) {
	id, err := s.frames.get(reference)
	if reference == 0 {
		id = frameID{s.session.Thread, 0}
	} else if err != nil {
		return nil, err
	}
	thread, err := s.session.FindThread(id.thread)
	scope := s.session.In(thread)
	scope.Frame = id.number
	return scope, err
}

func (s *Server) threads(none) (protocol.ThreadsResponseBody, error) {
	s.listThreads()
	return protocol.ThreadsResponseBody{Threads: s.threadList}, nil
}

func (s *Server) listThreads() {
	s.threadList = []protocol.Thread{}
	if s.session == nil || s.control.Ended() != nil {
		return
	}
	readable := s.check(stopped) == nil
	for _, thread := range s.session.Threads() {
		name := strings.TrimSpace(fmt.Sprintf("%d %s", thread.ID, thread.Name))
		if readable {
			for i, label := range s.session.In(thread).Labels() {
				if label != nil {
					name += " " + s.session.Labels[i].Name + "=" + label.Text()
				}
			}
		}
		if thread.Note != "" {
			name += " (" + thread.Note + ")"
		}
		s.threadList = append(s.threadList, protocol.Thread{Id: thread.ID, Name: render.Escape(name)})
	}
}

func (s *Server) stackTrace(args protocol.StackTraceArguments) (protocol.StackTraceResponseBody, error) {
	body := protocol.StackTraceResponseBody{StackFrames: []protocol.StackFrame{}}
	if _, err := s.session.FindThread(args.ThreadId); err != nil {
		return body, err
	}
	first, end, limit := clamp(args.StartFrame, math.MaxInt32), math.MaxInt, stack.All
	if args.Levels > 0 {
		end = first + clamp(args.Levels, math.MaxInt32)
		limit = end + 1 // one more tells the editor that the stack goes on
	}
	frames, broken := s.session.Stacks.Frames(args.ThreadId, limit)
	if fault.CodeOf(broken) == fault.Interrupted {
		return body, broken
	}
	// The reason why a stack ends early is a frame too. Through it, a thread without a stack
	// still shows its thread-locals.
	total := len(frames)
	if broken != nil {
		total++
	}
	for number := first; number < min(end, total); number++ {
		var shown protocol.StackFrame
		if number == len(frames) {
			shown.Name, shown.PresentationHint = errorText(broken), "subtle"
		} else {
			shown = s.describeFrame(frames[number])
		}
		shown.Id = s.frames.add(frameID{args.ThreadId, number})
		body.StackFrames = append(body.StackFrames, shown)
	}
	body.TotalFrames = total
	return body, nil
}

func clamp(n, most int) int { return min(max(n, 0), most) }

func (s *Server) describeFrame(frame stack.Frame) protocol.StackFrame {
	pc := view.Hex(frame.PC).String()
	shown := protocol.StackFrame{Name: render.Escape(cmp.Or(frame.Function, pc)), InstructionPointerReference: pc}
	if frame.Inlined {
		shown.Name += " (inlined)"
	}
	if frame.Signal {
		shown.Name += " (signal handler called)"
	}
	if frame.Guessed {
		shown.Name += " (guessed)"
	}
	if frame.File == "" || frame.Line == 0 {
		shown.PresentationHint = "subtle"
		if frame.Module != nil {
			shown.Name += " in " + render.Escape(frame.Module.Label)
		}
		return shown
	}
	shown.Source, shown.Line, shown.Column = s.sourceOf(frame.File), s.editorLine(frame.Line), firstOf(s.client.ColumnsStartAt1)
	return shown
}

func (s *Server) editorLine(line int) int { return line - 1 + firstOf(s.client.LinesStartAt1) }

func (s *Server) sourceOf(recorded string) *protocol.Source {
	source := &protocol.Source{Name: render.Escape(filepath.Base(recorded))}
	path, err := s.session.FindSource(recorded)
	if err == nil && sameFile(path, recorded) {
		path = recorded // and not by way of /proc/PID/root, which the editor takes for another file
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		source.PresentationHint, source.Origin = "deemphasize", render.Escape(recorded)+" is not on this machine"
		return source
	}
	source.Path, s.recorded[path] = path, recorded
	return source
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// recordedPath is the reverse of sourceOf.
func (s *Server) recordedPath(path string) string {
	if recorded, ok := s.recorded[path]; ok {
		return recorded
	}
	for _, rule := range s.session.Substitutions {
		if rest, err := filepath.Rel(rule.To, path); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(rule.From, rest)
		}
	}
	return path
}
