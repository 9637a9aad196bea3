package stacks

import (
	"strings"

	"github.com/tlv/tlv/internal/ui/view"
)

// maxArgumentWidth keeps a frame's line readable. JSON has the whole value.
const maxArgumentWidth = 60

// variablesShown holds the flags -args and -full.
type variablesShown struct{ args, all bool }

// withArguments returns a frame whose function is followed by its arguments, each shortened to fit a line.
func withArguments(frame view.Frame, args localList) view.Frame {
	texts := make([]string, len(args))
	for i, arg := range args {
		text := []rune(view.CellOf(arg.reading).Text)
		if len(text) > maxArgumentWidth {
			text = append(text[:maxArgumentWidth], []rune("...")...)
		}
		texts[i] = arg.Expr + "=" + string(text)
	}
	frame.Function = frame.FunctionName() + "(" + strings.Join(texts, ", ") + ")"
	return frame
}
