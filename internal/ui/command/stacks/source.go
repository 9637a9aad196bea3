package stacks

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// sourceContext is the number of lines shown on either side of the one asked for.
const sourceContext = 5

// A sourceListing is some lines around Line.
type sourceListing struct {
	File  string   `json:"file"`
	Line  int      `json:"line"`
	First int      `json:"first_line"`
	Lines []string `json:"source"`
}

// sourceAround returns the listing of a line and its neighbors.
func sourceAround(c *command.Call, file string, line int) (*sourceListing, error) {
	lines, err := c.Session.Source(file)
	if err != nil {
		return nil, err
	}
	if line < 1 || line > len(lines) {
		return nil, fault.NoSymbol.Errorf("%s has no line %d: it has %d lines", file, line, len(lines))
	}
	first := max(line-sourceContext, 1)
	return &sourceListing{file, line, first, lines[first-1 : min(line+sourceContext, len(lines))]}, nil
}

// ShowSource lists a line for a person to read, if its file is available. It adds no JSON record.
func ShowSource(c *command.Call, file string, line int) {
	if listing, err := sourceAround(c, file, line); err == nil {
		c.Show(view.TextOnly{Result: listing})
	}
}

func (l *sourceListing) JSON(r *view.Records) { r.Add(l) }

func (l *sourceListing) Text(p *view.Page) {
	for i, text := range l.Lines {
		style, arrow := view.Plain, "  "
		if l.First+i == l.Line {
			style, arrow = view.Bold, "=>"
		}
		line := fmt.Sprintf("%s%5d:  %s", arrow, l.First+i, strings.ReplaceAll(text, "\t", "    "))
		p.Styledf(style, "%s", strings.TrimRight(line, " "))
	}
}

var sourceLine = regexp.MustCompile(`^(?:'?(.*?)'?:)?(\d+)$`)

func runList(c *command.Call) error {
	return c.EachScopeKeepGoing(func(scope *session.Scope) error {
		file, line, err := lineToList(c, scope)
		if err != nil {
			return err
		}
		listing, err := sourceAround(c, file, line)
		if err == nil {
			c.Show(view.TextOnly{Result: view.Message(fmt.Sprintf("%s:%d", file, line))})
			c.Show(listing)
		}
		return err
	})
}

func lineToList(c *command.Call, scope *session.Scope) (file string, line int, err error) {
	match := sourceLine.FindStringSubmatch(c.Args)
	switch {
	case strings.HasPrefix(c.Args, "*"):
		return lineAtAddress(c, scope, c.Args[1:])
	case match == nil && c.Args != "":
		return startOfFunction(c, c.Args)
	case match != nil:
		line, _ = strconv.Atoi(match[2]) // one that overflows is past the end of the file
		if match[1] != "" {
			file, err = resolveSourceName(c, scope, match[1])
			return file, line, err
		}
	}
	frame, err := scope.StackFrame()
	switch {
	case err != nil:
		return "", 0, err
	case frame.Line == 0:
		return "", 0, fault.MissingFile.Errorf("no line is known for frame %d, %s; choose another frame", scope.Frame, view.FrameOf(*frame).FunctionName())
	case match == nil:
		line = frame.Line
	}
	return frame.File, line, nil
}

// lineAtAddress gives the innermost line, if the code there was inlined.
func lineAtAddress(c *command.Call, scope *session.Scope, expression string) (file string, line int, err error) {
	if strings.TrimSpace(expression) == "" {
		return "", 0, c.UsageError()
	}
	v, err := scope.Eval(expression)
	if err != nil {
		return "", 0, err
	}
	address, err := command.AddressOf(v)
	if err != nil {
		return "", 0, err
	}
	address = c.Session.Target.Arch().Untagged(address)
	module := c.Session.ModuleAt(address)
	if module == nil {
		return "", 0, fault.NoSymbol.Errorf("%#x is in no module's code; `locate` tells what it is", address)
	}
	info, err := module.Info()
	if err != nil {
		return "", 0, err
	}
	calls, err := info.Functions.CallsAt(address - module.Bias)
	if calls[0].Line == 0 {
		return "", 0, cmp.Or(err, fault.MissingFile.Errorf("%s has no source line for %#x: it is not code, or has no debug information", module.Label, address))
	}
	return calls[0].File, calls[0].Line, nil
}

func startOfFunction(c *command.Call, name string) (file string, line int, err error) {
	found, err := c.Session.Lookup(name)
	switch {
	case err != nil:
		return "", 0, err
	case len(found) > 1:
		return "", 0, program.Ambiguity(name, found)
	case found[0].Symbol == nil || found[0].Symbol.Kind != object.Function:
		return "", 0, fault.NoSymbol.Errorf("%s is not a function", name)
	}
	info, err := found[0].Module.Info()
	if err != nil {
		return "", 0, err
	}
	calls, err := info.Functions.CallsAt(found[0].Symbol.Value)
	own := calls[len(calls)-1]
	if own.Line == 0 {
		return "", 0, cmp.Or(err, fault.MissingFile.Errorf("%s has no debug information for %s", found[0].Module.Label, name))
	}
	return own.File, own.Line, nil
}

// resolveSourceName completes a file's name from the stack. Any other is taken as a whole path.
func resolveSourceName(c *command.Call, scope *session.Scope, name string) (string, error) {
	frames, _ := scope.Stacks().Frames(scope.Thread.ID, defaultStackDepth) // an incomplete stack is enough
	for _, frame := range frames {
		if debuginfo.EndsWithPath(frame.File, name) {
			return frame.File, nil
		}
	}
	return name, c.Context.Err()
}
