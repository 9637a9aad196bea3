package stacks

import (
	"cmp"
	"strconv"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/view"
)

// profileOf makes a sample of each thread's stack, which pprof can select by the thread's id and name.
func profileOf(traces []*backtrace, scopes []*session.Scope) *view.Profile {
	profile := view.NewProfile("threads/count")
	for i, trace := range traces {
		frames := make([]view.Frame, len(trace.Frames))
		for j, frame := range trace.Frames {
			frames[j] = frame.Frame
		}
		labels := map[string][]string{"thread": {strconv.Itoa(trace.Thread)}}
		if name := scopes[i].Thread.Name; name != "" {
			labels["name"] = []string{name}
		}
		for name, label := range trace.Labels {
			if label != nil && labels[name] == nil {
				labels[name] = []string{cmp.Or(label.Literal, label.Text())}
			}
		}
		profile.Add(frames, labels, 1)
	}
	return profile
}
