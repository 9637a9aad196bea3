// Package general holds the commands about the session: help, files, settings and leaving.
package general

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	return []*command.Command{{
		Name: "help", Aliases: []string{"h"}, Group: command.General, Usage: "help [COMMAND]",
		Summary: "List the commands, or explain one", Effect: command.Offline, Run: runHelp, Complete: command.CompleteCommand,
	}, {
		Name: "source", Group: command.General, Usage: "source FILE\nsource FILE.star [ARGUMENT...]",
		Summary: "Run a file of commands, or a Starlark script",
		Details: "A file has one command a line. Blank lines, and lines that start with #, are skipped.",
		Effect:  command.Offline, PerThread: true, Run: runSource, Complete: completeFile,
	}, {
		Name: "config", Group: command.General, Usage: "config [NAME VALUE]", Summary: "Show or set the limits on values, and where sources are",
		Details: `  max-depth      levels of structs and containers
  max-elements   elements of each container
  max-string     characters of each string
  pretty         on or off: spread structs and containers over indented lines

"config substitute-path FROM TO" looks in the folder TO for the sources that were compiled
in FROM. Without TO, it removes that rule.`,
		Effect: command.Offline, Run: runConfig,
	}, {
		Name: "alias", Group: command.General, Usage: "alias NAME COMMAND...", Summary: "Give a name to the start of a command",
		Details: "  alias shards thread reactor-* print\n  shards counter", Effect: command.Offline, Run: runAlias,
	}, infoCommand(), {
		Name: "detach", Group: command.General, Usage: "detach", Summary: "Let the process run on, even if tlv started it, and exit",
		Effect: command.Offline, Run: runDetach,
	}, {
		Name: "exit", Aliases: []string{"quit", "q"}, Group: command.General, Usage: "exit",
		Summary: "Exit. An attached process runs on; one that tlv started is killed",
		Effect:  command.Offline, Run: func(*command.Call) error { return command.ErrExit },
	}}
}

func runDetach(c *command.Call) error {
	if c.Session.Release == nil {
		return command.ErrExit
	}
	if err := c.Snapshot.Once(); err != nil {
		return err
	}
	return cmp.Or(c.Session.Release(), command.ErrExit)
}

func runSource(c *command.Call) error {
	path, rest := command.CutPath(c.Args)
	path = command.ScriptFor(path)
	switch {
	case path == "":
		return c.UsageError()
	case command.IsScript(path):
		return c.RunScript(c, path, command.Words(rest))
	case rest != "":
		return c.UsageError()
	}
	lines, err := command.ReadLines(path, c.ReadText)
	if err != nil {
		return err
	}
	outcome := c.ExecuteAll(lines)
	if outcome.Exit {
		return errors.Join(command.Shown(outcome.Err), command.ErrExit)
	}
	return command.Shown(outcome.Err)
}

func runAlias(c *command.Call) error {
	name, expansion := command.CutWord(c.Args)
	expansion = strings.TrimSpace(strings.TrimPrefix(expansion, "="))
	if expansion == "" {
		return c.UsageError()
	}
	return c.Define(&command.Command{
		Name: name, Usage: name + " ...", Summary: "Short for: " + expansion, Effect: command.Offline, PerThread: true,
		Run: func(c *command.Call) error { return c.Execute(expansion + " " + c.Args) }, Complete: command.CompleteExpression,
	})
}

func completeFile(_ *command.Interpreter, typed string) []string {
	paths, _ := filepath.Glob(typed + "*") // a bad pattern has no completions
	return command.StartingWith(typed, paths)
}

func runConfig(c *command.Call) error {
	options := &c.Session.Limits
	limits := map[string]*int{"max-depth": &options.MaxDepth, "max-elements": &options.MaxElements, "max-string": &options.MaxString}
	names := slices.Sorted(maps.Keys(limits))
	name, text := command.CutWord(c.Args)
	// Delve's names for the same limits.
	name = strings.NewReplacer("-variable-recurse", "-depth", "-array-values", "-elements", "-string-len", "-string").Replace(name)
	switch {
	case name == "" || name == "-list":
	case name == pretty:
		return configurePretty(c, text)
	case name == substitutePath:
		return configureSources(c, text)
	case limits[name] == nil:
		return fault.Syntax.Errorf("unknown setting %q; the settings are %s", name, strings.Join(append(names, pretty, substitutePath), ", "))
	case text != "":
		return command.PositiveFlag(map[string]string{name: text}, name, limits[name])
	default:
		names = []string{name}
	}
	for _, name := range names {
		c.Show(view.Setting{Kind: "config", Name: name, Value: strconv.Itoa(*limits[name])})
	}
	if len(names) > 1 {
		return configurePretty(c, "")
	}
	return nil
}

const (
	pretty         = "pretty"
	substitutePath = "substitute-path"
)

func configurePretty(c *command.Call, text string) error {
	switch text {
	case "on", "off":
		c.Session.Limits.Pretty = text == "on"
	case "":
		c.Show(view.Setting{Kind: "config", Name: pretty, Value: map[bool]string{true: "on", false: "off"}[c.Session.Limits.Pretty]})
	default:
		return fault.Syntax.Errorf("%s is on or off, not %q", pretty, text)
	}
	return nil
}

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
