package proc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Command runs one of tlv's commands, and returns the records that --json would write. If the
// command fails, even in one thread of many, it returns the first error beside all the records.
//
// A running process is paused only while its memory is read, and is running again afterwards.
// The commands that end tlv, such as detach, close the target.
func (t *Target) Command(ctx context.Context, line string) ([]json.RawMessage, error) {
	if t.closed {
		return nil, errClosed
	}
	var lines bytes.Buffer
	var outcome command.Outcome
	_ = t.interpreter.Capture(view.NewRecords(&lines), func() error { // a failure is in the outcome
		outcome = t.interpreter.Run(ctx, []string{line}, false)
		return nil
	})
	var records []json.RawMessage
	for record := range bytes.Lines(lines.Bytes()) {
		records = append(records, bytes.TrimSpace(record))
	}
	switch failure := view.ErrorOf(outcome.Err); {
	case failure != nil:
		return records, cmp.Or(ctx.Err(), failure.Code.Errorf("%s", failure.Message))
	case outcome.Exit:
		return records, t.Close()
	}
	return records, nil
}

// RunScript runs a Starlark script, as [Target.Command] runs a command. The commands, printers
// and labels that it defines stay. "seastar.star" is built in.
func (t *Target) RunScript(ctx context.Context, path string, args ...string) ([]json.RawMessage, error) {
	if !command.IsScript(path) {
		return nil, fault.Syntax.Errorf("%s is no script: its name must end in .star", path)
	}
	line := "source " + strconv.Quote(path)
	for _, arg := range args {
		line += " " + strconv.Quote(arg)
	}
	return t.Command(ctx, line)
}

// CommandFunc carries out a user's command while the process is paused. It gets the threads
// that "thread SELECTOR" chose, or else all, and the rest of the line. It returns records for
// encoding/json, each of which must become an object.
type CommandFunc func(ctx context.Context, threads []*Thread, args string) ([]any, error)

// DefineCommand adds a command, for [Target.Command] and for scripts. The first line of help
// is its summary. The name cannot be that of a built-in command.
func (t *Target) DefineCommand(name, help string, run CommandFunc) error {
	summary, details, _ := strings.Cut(help, "\n")
	return t.interpreter.Define(&command.Command{
		Name: name, Usage: name + " ...", Summary: strings.TrimSuffix(summary, "."), Details: strings.TrimSpace(details),
		Effect: command.Changes, PerThread: true, AllThreads: true, // Go code can do anything, so it must run only once
		Run: func(c *command.Call) error {
			records, err := run(c.Context, t.threads(c.Threads), c.Args)
			for _, record := range records {
				data, err := json.Marshal(record)
				if err != nil {
					return fmt.Errorf("a record of %s: %w", name, err)
				}
				if data[0] != '{' {
					return fault.Syntax.Errorf("a record of %s is Go's %T, which is no JSON object", name, record)
				}
				c.Show(encoded(data))
			}
			return err
		},
	})
}

// encoded is a record of a user's command.
type encoded []byte

func (e encoded) JSON(r *view.Records) { r.Add(json.RawMessage(e)) }
func (e encoded) Text(p *view.Page)    { p.Linef("%s", []byte(e)) }
