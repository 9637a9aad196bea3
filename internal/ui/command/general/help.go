package general

import (
	"fmt"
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

// overview is the result of a bare help.
type overview []*command.Command

func (o overview) Text(p *view.Page) {
	for _, group := range command.Groups {
		members := slices.DeleteFunc(slices.Clone(o), func(c *command.Command) bool { return c.Group != group })
		if len(members) == 0 {
			continue
		}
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
