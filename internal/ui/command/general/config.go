package general

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

func runConfig(c *command.Call) error {
	options := &c.Session.Limits
	limits := map[string]*int{"max-depth": &options.MaxDepth, "max-elements": &options.MaxElements, "max-string": &options.MaxString}
	names := slices.Sorted(maps.Keys(limits))
	name, text := command.CutWord(c.Args)
	// Delve's names for the same limits.
	name = strings.NewReplacer("-variable-recurse", "-depth", "-array-values", "-elements", "-string-len", "-string").Replace(name)
	switch {
	case name == "" || name == "-list":
	case name == substitutePath:
		return configureSources(c, text)
	case limits[name] == nil:
		return fault.Syntax.Errorf("unknown setting %q; the settings are %s", name, strings.Join(append(names, substitutePath), ", "))
	case text != "":
		return command.PositiveFlag(map[string]string{name: text}, name, limits[name])
	default:
		names = []string{name}
	}
	for _, name := range names {
		c.Show(view.Setting{Kind: "config", Name: name, Value: strconv.Itoa(*limits[name])})
	}
	return nil
}

const substitutePath = "substitute-path"

// configureSources adds a rule, removes the one for a folder, or shows them all.
func configureSources(c *command.Call, args string) error {
	from, rest := command.CutPath(args)
	to, rest := command.CutPath(rest)
	s := c.Session
	if rest != "" {
		return c.UsageError()
	}
	if from == "" {
		for _, rule := range s.Substitutions {
			c.Show(view.Setting{Kind: "config", Name: substitutePath, Value: rule.From + " " + rule.To})
		}
		return nil
	}
	s.Substitutions = slices.DeleteFunc(slices.Clone(s.Substitutions), func(rule session.Substitution) bool { return rule.From == from })
	if to != "" {
		s.Substitutions = append(s.Substitutions, session.Substitution{From: from, To: to})
	}
	return nil
}
