package command

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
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

// sourceAround returns the listing of a line and its neighbours.
func (c *Call) sourceAround(file string, line int) (*sourceListing, error) {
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

// showSource lists a line for a person to read, if its file is at hand. It adds no JSON record.
func (c *Call) showSource(file string, line int) {
	if listing, err := c.sourceAround(file, line); err == nil {
		c.Show(textOnly{listing})
	}
}

type textOnly struct{ view.Result }

func (textOnly) JSON(*view.Records) {}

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

func runList(c *Call) error {
	return c.eachDespiteErrors(func(scope *session.Scope) error {
		file, line, err := c.placeToList(scope)
		if err != nil {
			return err
		}
		return c.list(file, line)
	})
}

func (c *Call) placeToList(scope *session.Scope) (file string, line int, err error) {
	match := sourceLine.FindStringSubmatch(c.Args)
	switch {
	case match == nil && c.Args != "":
		return c.startOfFunction(c.Args)
	case match != nil:
		line, _ = strconv.Atoi(match[2]) // one that overflows is past the end of the file
		if match[1] != "" {
			file, err = c.sourceCalled(scope, match[1])
			return file, line, err
		}
	}
	frame, err := scope.StackFrame()
	switch {
	case err != nil:
		return "", 0, err
	case frame.Line == 0:
		return "", 0, fault.MissingFile.Errorf("no line is known for frame %d, %s; choose another frame", scope.Frame, frameOf(*frame).name())
	case match == nil:
		line = frame.Line
	}
	return frame.File, line, nil
}

func (c *Call) startOfFunction(name string) (file string, line int, err error) {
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
	calls, err := info.CallsAt(found[0].Symbol.Value)
	own := calls[len(calls)-1]
	if own.Line == 0 {
		return "", 0, cmp.Or(err, fault.MissingFile.Errorf("%s has no debug information for %s", found[0].Module.Label, name))
	}
	return own.File, own.Line, nil
}

// sourceCalled completes a file's name from the stack. Any other is taken as a whole path.
func (c *Call) sourceCalled(scope *session.Scope, name string) (string, error) {
	frames, _ := c.Session.Stacks.Frames(scope.Thread.ID, defaultStackDepth) // those found will do
	for _, frame := range frames {
		if debuginfo.EndsWithPath(frame.File, name) {
			return frame.File, nil
		}
	}
	return name, c.Context.Err()
}

func (c *Call) list(file string, line int) error {
	listing, err := c.sourceAround(file, line)
	if err == nil {
		c.Show(textOnly{view.Message(fmt.Sprintf("%s:%d", file, line))})
		c.Show(listing)
	}
	return err
}

const substitutePath = "substitute-path"

// configureSources adds a rule, removes the one for a folder, or shows them all.
func (c *Call) configureSources(args string) error {
	from, rest := cutPath(args)
	to, rest := cutPath(rest)
	s := c.Session
	if rest != "" {
		return c.Misuse()
	}
	if from == "" {
		for _, rule := range s.Substitutions {
			c.Show(setting{Kind: "config", Name: substitutePath, Value: rule.From + " " + rule.To})
		}
		return nil
	}
	s.Substitutions = slices.DeleteFunc(slices.Clone(s.Substitutions), func(rule session.Substitution) bool { return rule.From == from })
	if to != "" {
		s.Substitutions = append(s.Substitutions, session.Substitution{From: from, To: to})
	}
	return nil
}
