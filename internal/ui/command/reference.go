package command

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/ui/view"
)

// overview is the result of a bare help.
type overview []*Command

func (o overview) byGroup() iter.Seq2[Group, []*Command] {
	return func(yield func(Group, []*Command) bool) {
		for _, group := range groups {
			members := slices.DeleteFunc(slices.Clone(o), func(c *Command) bool { return c.Group != group })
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

// Reference returns the manual page of the built-in commands, in Markdown.
func Reference() string {
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Made from the command table by `go test ./internal/ui/command -update`. -->\n\n" +
		"`help` shows the same text. A command marked † can follow `thread SELECTOR`.\n")
	for group, members := range overview(Builtins()).byGroup() {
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
