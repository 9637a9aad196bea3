package dap

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/eval/expr"
)

// A group is a list of breakpoints that the editor replaces as a whole.
type group struct {
	kind groupKind
	file string
}

type groupKind int

const (
	inSource groupKind = iota
	onFunctions
	onData
)

// A breakpointSpec is a breakpoint as the editor asks for it.
type breakpointSpec struct {
	location, condition, hitCondition, logMessage string
	access                                        protocol.DataBreakpointAccessType
}

// A breakpoint is a breakpointSpec that has been installed.
type breakpoint struct {
	breakpointSpec
	installed *control.Breakpoint
	shown     protocol.Breakpoint // what the editor was last told
}

func (s *Server) setSourceBreakpoints(args protocol.SetBreakpointsArguments) (protocol.SetBreakpointsResponseBody, error) {
	if args.Source.Path == "" {
		return protocol.SetBreakpointsResponseBody{}, fault.Syntax.Errorf("a breakpoint's source needs a path")
	}
	var specs []breakpointSpec
	for _, b := range args.Breakpoints {
		location := fmt.Sprintf("'%s':%d", s.recordedPath(args.Source.Path), max(b.Line+1-firstOf(s.client.LinesStartAt1), 0))
		specs = append(specs, breakpointSpec{location: location, condition: b.Condition, hitCondition: b.HitCondition, logMessage: b.LogMessage})
	}
	return s.replace(group{inSource, args.Source.Path}, specs), nil
}

func (s *Server) setFunctionBreakpoints(args protocol.SetFunctionBreakpointsArguments) (protocol.SetBreakpointsResponseBody, error) {
	var specs []breakpointSpec
	for _, b := range args.Breakpoints {
		specs = append(specs, breakpointSpec{location: b.Name, condition: b.Condition, hitCondition: b.HitCondition})
	}
	return s.replace(group{kind: onFunctions}, specs), nil
}

func (s *Server) setDataBreakpoints(args protocol.SetDataBreakpointsArguments) (protocol.SetBreakpointsResponseBody, error) {
	var specs []breakpointSpec
	for _, b := range args.Breakpoints {
		specs = append(specs, breakpointSpec{location: b.DataId, condition: b.Condition, hitCondition: b.HitCondition, access: b.AccessType})
	}
	return s.replace(group{kind: onData}, specs), nil
}

// setExceptionBreakpoints is sent by some editors although tlv offers no filters.
func (s *Server) setExceptionBreakpoints(args protocol.SetExceptionBreakpointsArguments) (none, error) {
	if len(args.Filters) > 0 {
		return none{}, fault.Unsupported.Errorf("tlv has no exception filters; break on __cxa_throw or rust_panic")
	}
	return none{}, nil
}

// replace keeps the breakpoints that are still requested, with their hit counts. It clears
// the others first, since that frees their debug registers.
func (s *Server) replace(g group, specs []breakpointSpec) protocol.SetBreakpointsResponseBody {
	old, kept := s.breakpoints[g], make([]*breakpoint, len(specs))
	for i, w := range specs {
		if at := slices.IndexFunc(old, func(b *breakpoint) bool { return b.breakpointSpec == w }); at >= 0 {
			kept[i] = old[at]
			old = slices.Delete(old, at, at+1)
		}
	}
	for _, b := range old {
		s.control.Clear(b.installed)
	}
	s.breakpoints[g] = nil
	answers := make([]protocol.Breakpoint, len(specs))
	for i, b := range kept {
		if b == nil {
			installed, err := s.install(g, specs[i])
			if err != nil {
				answers[i].Message = err.Error()
				continue
			}
			b = &breakpoint{breakpointSpec: specs[i], installed: installed}
		}
		b.shown = s.statusOf(g, b.installed)
		answers[i], s.breakpoints[g] = b.shown, append(s.breakpoints[g], b)
	}
	return protocol.SetBreakpointsResponseBody{Breakpoints: answers}
}

func (s *Server) install(g group, w breakpointSpec) (*control.Breakpoint, error) {
	request := control.Request{Kind: control.Break, Location: w.location}
	var badCondition, badHits, badMessage error
	if g.kind == onData {
		request.Kind = control.Watch
		if w.access != "" && w.access != "write" {
			return nil, fault.Unsupported.Errorf("tlv stops only at writes")
		}
	}
	if w.condition != "" {
		request.Condition, badCondition = expr.Parse(w.condition)
	}
	if w.hitCondition != "" {
		request.OnHit, badHits = parseHitCondition(w.hitCondition)
	}
	if w.logMessage != "" {
		request.Kind = control.Trace
		request.Values, badMessage = parseLogMessage(w.logMessage)
	}
	if err := errors.Join(badCondition, badHits, badMessage); err != nil {
		return nil, err
	}
	return s.control.Add(request)
}

func (s *Server) statusOf(g group, b *control.Breakpoint) protocol.Breakpoint {
	status := protocol.Breakpoint{Id: b.ID, Verified: !b.Pending()}
	if b.Pending() {
		status.Message = "no loaded module has code here; waiting for a library that does"
	} else if g.kind == inSource {
		status.Line = s.editorLine(b.Sites()[0].Line)
	}
	return status
}

// syncBreakpoints tells the editor of breakpoints that have been resolved, moved or cleared.
func (s *Server) syncBreakpoints() {
	for g, list := range s.breakpoints {
		s.breakpoints[g] = slices.DeleteFunc(list, func(b *breakpoint) bool {
			if _, err := s.control.Find(b.installed.ID); err != nil {
				s.editor.event("breakpoint", protocol.BreakpointEventBody{Reason: "removed", Breakpoint: b.shown})
				return true
			}
			if status := s.statusOf(g, b.installed); status != b.shown {
				b.shown = status
				s.editor.event("breakpoint", protocol.BreakpointEventBody{Reason: "changed", Breakpoint: status})
			}
			return false
		})
	}
}

func (s *Server) isFunctionBreakpoint(installed *control.Breakpoint) bool {
	return slices.ContainsFunc(s.breakpoints[group{kind: onFunctions}], func(b *breakpoint) bool { return b.installed == installed })
}

var (
	hitSyntax   = regexp.MustCompile(`^\s*(==|>=|<=|>|<|%|)\s*([1-9]\d{0,17}|0)\s*$`)
	placeholder = regexp.MustCompile(`\{[^{}]+\}`)
)

// parseHitCondition reads a count with an optional operator, as in "5", ">= 5" or "% 5".
func parseHitCondition(text string) (func(hits int) bool, error) {
	match := hitSyntax.FindStringSubmatch(text)
	if match == nil || match[1] == "%" && match[2] == "0" {
		return nil, fault.Syntax.Errorf("%q is not a hit condition; write a count, alone or after one of == >= <= > < %%", text)
	}
	n, err := strconv.Atoi(match[2])
	return func(hits int) bool {
		switch match[1] {
		case ">=":
			return hits >= n
		case "<=":
			return hits <= n
		case ">":
			return hits > n
		case "<":
			return hits < n
		case "%":
			return hits%n == 0
		default:
			return hits == n
		}
	}, err
}

// parseLogMessage returns the expressions that a message has in braces.
func parseLogMessage(message string) ([]*expr.Expr, error) {
	var values []*expr.Expr
	for _, braced := range placeholder.FindAllString(message, -1) {
		e, err := parseReadOnly(strings.Trim(braced, "{}"))
		if err != nil {
			return nil, err
		}
		values = append(values, e)
	}
	return values, nil
}

// logMessage returns the text for a hit of a log point, or of a tracepoint from the console.
func (s *Server) logMessage(hit *control.Stop) string {
	values := hit.Values
	for _, list := range s.breakpoints {
		for _, b := range list {
			if b.installed == hit.Breakpoint {
				return placeholder.ReplaceAllStringFunc(b.logMessage, func(string) string {
					text := textOf(values[0])
					values = values[1:]
					return text
				})
			}
		}
	}
	text := fmt.Sprintf("thread %d in %s", hit.Thread.ID, hit.Place.Function)
	for _, reading := range values {
		text += fmt.Sprintf(", %s = %s", reading.Expr, textOf(reading))
	}
	return text
}
