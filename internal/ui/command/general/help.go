package general

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

func runHelp(c *command.Call) error {
	if c.Args == "" {
		c.Show(overview(c.Commands()))
		return nil
	}
	found := c.Find(c.Args)
	if found == nil {
		return c.Unknown(c.Args)
	}
	text := found.Summary + ".\n\n" + indent(found.Usage)
	if found.Details != "" {
		text += "\n\n" + found.Details
	}
	if len(found.Aliases) > 0 {
		text += fmt.Sprintf("\n\nAliases: %s", strings.Join(found.Aliases, ", "))
	}
	c.Show(view.Message(text))
	return nil
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

var groups = []command.Group{command.Data, command.Storage, command.Threads, command.Stack, command.Control, command.General, command.FromUsers}

// overview is the result of a bare help.
type overview []*command.Command

func (o overview) byGroup() iter.Seq2[command.Group, []*command.Command] {
	return func(yield func(command.Group, []*command.Command) bool) {
		for _, group := range groups {
			members := slices.DeleteFunc(slices.Clone(o), func(c *command.Command) bool { return c.Group != group })
			if len(members) > 0 && !yield(group, members) {
				return
			}
		}
	}
}

func (o overview) Text(p *view.Page) {
	for group, members := range o.byGroup() {
		p.Styledf(view.Bold, "%s", group)
		for _, c := range members {
			p.Linef("  %-24s %s", strings.Join(append([]string{c.Name}, c.Aliases...), ", "), c.Summary)
		}
		p.Linef("")
	}
	p.Linef("Type `help COMMAND` for more.")
}

func (o overview) JSON(r *view.Records) {
	for _, c := range o {
		r.Add(struct {
			Command string   `json:"command"`
			Aliases []string `json:"aliases,omitempty"`
			Usage   string   `json:"usage"`
			Summary string   `json:"summary"`
		}{c.Name, c.Aliases, c.Usage, c.Summary})
	}
}

// Reference returns the manual page of some commands, in Markdown.
func Reference(commands []*command.Command) string {
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Made from the command table by `go test ./internal/ui/command/builtin -update`. -->\n\n" +
		"`help` shows the same text. A command marked † can follow `thread SELECTOR`.\n")
	for group, members := range overview(commands).byGroup() {
		fmt.Fprintf(&page, "\n## %s\n", group)
		for _, c := range members {
			mark := ""
			if c.PerThread {
				mark = " †"
			}
			fmt.Fprintf(&page, "\n### %s%s\n\n%s.", c.Name, mark, c.Summary)
			if len(c.Aliases) > 0 {
				fmt.Fprintf(&page, " Also `%s`.", strings.Join(c.Aliases, "`, `"))
			}
			// Help indents examples by two spaces, and Markdown by four.
			text := strings.TrimSpace("\x00\n\n" + indent(c.Usage) + "\n\n" + c.Details)[1:]
			page.WriteString(strings.ReplaceAll(text, "\n  ", "\n    ") + "\n")
		}
	}
	return page.String()
}
