package running

import (
	"context"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// runOnce runs the process to its next stop, and shows the events on the way. For Ctrl-Z it lets the process
// go. After that `continue` goes on, while a step has lost its place and ends.
func runOnce(c *command.Call, run runMethod) (stop *control.Stop, err error) {
	events, outer := &eventLog{call: c}, c.Control.Notify
	c.Control.Notify = events.show
	defer func() { c.Control.Notify = outer }()
	defer events.showDropped()
	for {
		suspend := c.Session.Monitor.Suspendable(c.Context, func(ctx context.Context) { stop, err = run(c.Control, ctx) })
		if suspend == nil || err != nil || stop.Reason != control.Interrupted {
			return stop, err // a real stop wins over a Ctrl-Z at the same moment
		}
		if err := c.Snapshot.Resume(); err != nil {
			return nil, err
		}
		suspend()
		if c.Command.Name != "continue" {
			return stop, c.Snapshot.Pause(c.Context)
		}
	}
}

// An eventLog drops trace lines while the reader is far behind, so that the process need not wait for it.
type eventLog struct {
	call    *command.Call
	dropped int
}

func (l *eventLog) show(event *control.Stop) {
	if event.Reason == control.Traced && l.call.Congested() {
		l.dropped++
		return
	}
	l.showDropped()
	l.call.Show(resultOf(event))
}

func (l *eventLog) showDropped() {
	if l.dropped > 0 {
		l.call.Show(droppedRecord{"dropped", l.dropped})
		l.dropped = 0
	}
}

type droppedRecord struct {
	Event string `json:"event"`
	Count int    `json:"count"`
}

func (d droppedRecord) JSON(r *view.Records) { r.Add(d) }

func (d droppedRecord) Text(p *view.Page) {
	p.Styledf(view.Caveat, "Dropped %d trace lines, because the output was not being read", d.Count)
}
