package command

import (
	"errors"

	"github.com/tlv/tlv/internal/debugger/snapshot"
	"github.com/tlv/tlv/internal/ui/view"
)

// deferredOutput shows results once the process is running again.
type deferredOutput struct {
	attempt *snapshot.Attempt
	output  view.Output
}

func (d deferredOutput) Show(result view.Result) {
	d.attempt.Defer(func() error {
		d.output.Show(result)
		return nil
	})
}

// Show passes a result on to the output.
func (in *Interpreter) Show(result view.Result) { in.Output.Show(result) }

// Capture runs work with every result going to output instead.
func (in *Interpreter) Capture(output view.Output, work func() error) error {
	defer func(outer view.Output, congested func() bool) { in.Output, in.Congested = outer, congested }(in.Output, in.Congested)
	in.Output, in.Congested = output, never
	return work()
}

// AfterPause runs work that needs only files, in its turn among the results.
func (c *Call) AfterPause(work func() error) error {
	deferred, ok := c.Output.(deferredOutput)
	if !ok {
		return work()
	}
	deferred.attempt.Defer(func() error {
		defer c.Session.Monitor.Watch(c.Context)()
		return c.Capture(deferred.output, func() error { return c.showFailure(c.Command.Name, work()) })
	})
	return nil
}

// shown is the failure of a command whose result already reports the cause.
type shown struct{ cause error }

func (shown) Error() string { return "the command failed" }

// Shown returns the error of a command that has shown its failure itself, or nil for nil.
func Shown(cause error) error {
	if cause == nil {
		return nil
	}
	return shown{cause}
}

// IsShown reports whether err came from Shown.
func IsShown(err error) bool { return errors.As(err, new(shown)) }

// showFailure shows err unless that has been done, and returns it as shown.
func (in *Interpreter) showFailure(line string, err error) error {
	if err == nil || IsShown(err) {
		return err
	}
	in.Show(failure{line, err})
	return Shown(err)
}

func causeOf(err error) error {
	failure, _ := errors.AsType[shown](err)
	return failure.cause
}

// A failure is the result of a command that gave no other.
type failure struct {
	line string
	err  error
}

func (f failure) Text(p *view.Page) { p.Failure("", f.err) }

func (f failure) JSON(r *view.Records) {
	r.Add(struct {
		Command string      `json:"command"`
		Error   *view.Error `json:"error"`
	}{f.line, view.ErrorOf(f.err)})
}
