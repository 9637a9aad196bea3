package editor

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// object is JSON as an editor would write it.
type object = map[string]any

type message struct {
	Type, Event, Message string
	RequestSeq           int `json:"request_seq"`
	Success              bool
	Body                 json.RawMessage
}

// A client is a small editor that also runs where there is no Node. A hang ends with tlv's time limit.
type client struct {
	t      *testing.T
	tlv    *exec.Cmd
	to     io.WriteCloser
	from   *bufio.Reader
	seq    int
	events []message         // not awaited yet
	output map[string]string // by category
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("no %q in %q", part, text)
	}
}

func start(t *testing.T, flags ...string) *client {
	c := &client{t: t, tlv: tlvtest.Command(t, append([]string{"dap"}, flags...)...), output: map[string]string{}}
	c.to, c.from, c.tlv.Stderr = must(c.tlv.StdinPipe()), bufio.NewReader(must(c.tlv.StdoutPipe())), t.Output()
	if err := c.tlv.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.to.Close(); _ = c.tlv.Process.Signal(os.Interrupt); c.status() })
	return c
}

// status waits for tlv to end.
func (c *client) status() int {
	_ = c.tlv.Wait() // the status tells
	return c.tlv.ProcessState.ExitCode()
}

// open starts tlv and has it open a target, which is left to be configured.
func open(t *testing.T, request string, configuration object) *client {
	c := start(t)
	c.open(request, configuration)
	return c
}

func (c *client) open(request string, configuration object) {
	c.do("initialize", object{"adapterID": "tlv"})
	c.do(request, configuration)
	c.await("initialized")
}

func (c *client) read() (m message) {
	c.t.Helper()
	content, err := dap.ReadBaseMessage(c.from)
	if err == nil {
		err = json.Unmarshal(content, &m)
	}
	if err != nil {
		c.t.Fatalf("reading from tlv: %v; its output was %q", err, c.output)
	}
	if m.Event == "output" {
		body := decode[dap.OutputEventBody](m)
		c.output[body.Category] += body.Output
	} else if m.Type == "event" {
		c.events = append(c.events, m)
	}
	return m
}

func decode[Body any](m message) (body Body) {
	if err := json.Unmarshal(m.Body, &body); err != nil {
		panic(err)
	}
	return body
}

func (c *client) exchange(content []byte) message {
	c.t.Helper()
	if err := dap.WriteBaseMessage(c.to, content); err != nil {
		c.t.Fatal(err)
	}
	for {
		if m := c.read(); m.Type == "response" {
			return m
		}
	}
}

func (c *client) try(command string, arguments object) message {
	c.t.Helper()
	c.seq++
	response := c.exchange(must(json.Marshal(object{"seq": c.seq, "type": "request", "command": command, "arguments": arguments})))
	equal(c.t, "request_seq", response.RequestSeq, c.seq)
	return response
}

func (c *client) do(command string, arguments object) message {
	c.t.Helper()
	response := c.try(command, arguments)
	if !response.Success {
		c.t.Fatalf("%s %v: %s", command, arguments, response.Message)
	}
	return response
}

func (c *client) refused(command string, arguments object, reason string) {
	c.t.Helper()
	response := c.try(command, arguments)
	equal(c.t, command+"'s success", response.Success, false)
	contains(c.t, response.Message, reason)
}

// await returns the next event of a kind. It fails at a stop or an exit that comes in its place.
func (c *client) await(event string) message {
	c.t.Helper()
	for {
		i := slices.IndexFunc(c.events, func(m message) bool { return m.Event == event || m.Event == "stopped" || m.Event == "exited" })
		if i < 0 {
			c.read()
			continue
		}
		m := c.events[i]
		if c.events = slices.Delete(c.events, i, i+1); m.Event != event {
			c.t.Fatalf("awaiting %s, got %s %s; the output was %q", event, m.Event, m.Body, c.output)
		}
		return m
	}
}

// stopAfter makes a request about a thread, and returns the thread that then stops for the reason.
func (c *client) stopAfter(command string, tid int, reason string) int {
	c.t.Helper()
	c.do(command, object{"threadId": tid})
	return c.stop(reason).ThreadId
}

func (c *client) stop(reason string) dap.StoppedEventBody {
	c.t.Helper()
	m := c.await("stopped")
	stop := decode[dap.StoppedEventBody](m)
	equal(c.t, "the reason of "+string(m.Body), stop.Reason, reason)
	return stop
}

func (c *client) threads() []dap.Thread {
	return decode[dap.ThreadsResponseBody](c.do("threads", nil)).Threads
}

func (c *client) frame(tid, number int) dap.StackFrame {
	c.t.Helper()
	frames := decode[dap.StackTraceResponseBody](c.do("stackTrace", object{"threadId": tid, "startFrame": number, "levels": 1})).StackFrames
	equal(c.t, "frames in a page of one", len(frames), 1)
	return frames[0]
}

func (c *client) scope(tid, frame int, name string) int {
	c.t.Helper()
	scopes := decode[dap.ScopesResponseBody](c.do("scopes", object{"frameId": c.frame(tid, frame).Id})).Scopes
	i := slices.IndexFunc(scopes, func(s dap.Scope) bool { return s.Name == name })
	if i < 0 {
		c.t.Fatalf("no scope %s in %v", name, scopes)
	}
	return scopes[i].VariablesReference
}

func (c *client) rows(reference, start, count int) []dap.Variable {
	c.t.Helper()
	return decode[dap.VariablesResponseBody](c.do("variables", object{"variablesReference": reference, "start": start, "count": count})).Variables
}

func (c *client) row(reference int, name string) dap.Variable {
	c.t.Helper()
	rows := c.rows(reference, 0, 0)
	i := slices.IndexFunc(rows, func(v dap.Variable) bool { return v.Name == name })
	if i < 0 {
		c.t.Fatalf("no variable %s in %v", name, rows)
	}
	return rows[i]
}

func (c *client) evaluate(tid int, context, text string) string {
	c.t.Helper()
	return decode[dap.EvaluateResponseBody](c.do("evaluate", object{"expression": text, "context": context, "frameId": c.frame(tid, 0).Id})).Result
}

func (c *client) set(command string, breakpoints ...object) []dap.Breakpoint {
	c.t.Helper()
	return decode[dap.SetBreakpointsResponseBody](c.do(command, object{"breakpoints": breakpoints})).Breakpoints
}

func (c *client) setInFile(path string, breakpoints ...object) []dap.Breakpoint {
	c.t.Helper()
	return decode[dap.SetBreakpointsResponseBody](c.do("setBreakpoints", object{"source": object{"path": path}, "breakpoints": breakpoints})).Breakpoints
}

// watch sets a data breakpoint as an editor does from a row's menu, and returns its description.
func (c *client) watch(reference int, name string) string {
	c.t.Helper()
	info := decode[dap.DataBreakpointInfoResponseBody](c.do("dataBreakpointInfo", object{"variablesReference": reference, "name": name}))
	set := c.set("setDataBreakpoints", object{"dataId": info.DataId, "accessType": "write"})[0]
	equal(c.t, info.Description+": "+set.Message, set.Verified, true)
	return info.Description
}

func shardProgram(t *testing.T) *lab.Program {
	return lab.Build(t, lab.Spec{Sources: []string{"shard.c"}})
}

// lineOf returns the line that has a mark.
func lineOf(path, mark string) int {
	before, _, _ := strings.Cut(string(must(os.ReadFile(path))), "/* mark: "+mark+" ")
	return strings.Count(before, "\n") + 1
}
