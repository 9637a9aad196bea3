package threads

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
)

func completeThread(in *command.Interpreter, args string) []string {
	// A space inside a quote that is still open belongs to the name.
	if selectors := completeSelector(in.Session, args); len(selectors) > 0 {
		return selectors
	}
	selector, _ := session.CutSelector(args)
	line, hasCommand := strings.CutPrefix(args, selector+" ")
	switch {
	case !hasCommand:
		return nil
	case strings.HasPrefix(line, "where "):
		return command.CompleteExpression(in, args)
	default:
		return command.WithPrefix(selector+" ", in.Complete(line))
	}
}

// completeSelector completes the last item: an id, a name, a label, or a label's value.
func completeSelector(s *session.Session, typed string) []string {
	var items []string
	label, _, labeled := strings.Cut(typed, "=")
	done := typed[:strings.LastIndexAny(typed, ",=")+1]
	switch {
	case strings.Contains(done, " ") && !strings.ContainsAny(done, `'"`):
		return nil
	case labeled:
		items = labelValues(s, label)
	default:
		for _, thread := range s.Threads() {
			items = append(items, strconv.Itoa(thread.ID))
			if thread.Name != "" {
				items = append(items, session.QuoteItem(thread.Name))
			}
		}
	}
	if done == "" {
		items = append(items, "all")
		for _, name := range s.LabelNames() {
			items = append(items, name+"=")
		}
		if s.Selected().InnerID != 0 {
			items = append(items, session.NamespaceKey+"=")
		}
	}
	last := typed[len(done):]
	if found := command.StartingWith(last, slices.Clone(items)); len(found) > 0 || strings.Contains(last, " ") {
		return command.WithPrefix(done, found)
	}
	return command.WithPrefix(done, command.StartingWith("'"+last, items))
}

func labelValues(s *session.Session, name string) (values []string) {
	label := slices.Index(s.LabelNames(), name)
	for _, thread := range s.Threads() {
		if label >= 0 {
			values = append(values, itemFor(s.In(thread).Labels()[label])...)
		} else if name == session.NamespaceKey {
			values = append(values, strconv.Itoa(thread.OwnID()))
		}
	}
	return values
}

func itemFor(label *render.Node) []string {
	switch {
	case label == nil || label.Literal == "":
		return nil
	case label.Kind == render.Number:
		return []string{label.Literal}
	default:
		return []string{session.QuoteItem(label.Literal)}
	}
}
