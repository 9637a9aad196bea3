package command

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// stuckProcess can be paused, but not resumed.
type stuckProcess struct{ paused bool }

func (p *stuckProcess) Pause(context.Context) error {
	p.paused = true
	return nil
}
func (p *stuckProcess) Resume() error { return errors.New("stuck") }
func (p *stuckProcess) Paused() bool  { return p.paused }

func TestFailureToResumeIsShownBesideALateFailure(t *testing.T) {
	process := &stuckProcess{}
	s := &session.Session{Program: &program.Program{Target: &backend.Target{Pauser: process}, Monitor: monitor.New(nil)}}
	var out bytes.Buffer
	in := New(s, view.NewPage(&out, &out), []*Command{{Name: "late", Effect: Offline, Run: func(c *Call) error {
		if err := c.Snapshot.Once(); err != nil {
			return err
		}
		return errors.Join(process.Pause(c.Context), c.AfterPause(func() error { return errors.New("late failure") }))
	}}})
	if in.Run(t.Context(), []string{"late"}, false).Err == nil {
		t.Error("the batch did not fail")
	}
	for _, want := range []string{"late failure", "resuming the process: stuck"} {
		if strings.Count(out.String(), want) != 1 {
			t.Errorf("want %q once in:\n%s", want, &out)
		}
	}
}
