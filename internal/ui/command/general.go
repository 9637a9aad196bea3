package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/view"
)

func generalCommands() []*Command {
	return []*Command{{
		Name: "help", Aliases: []string{"h"}, Group: General, Usage: "help [COMMAND]",
		Summary: "List the commands, or explain one", Effect: Offline, Run: runHelp, Complete: completeCommand,
	}, {
		Name: "source", Group: General, Usage: "source FILE\nsource FILE.star [ARGUMENT...]",
		Summary: "Run a file of commands, or a Starlark script",
		Details: "A file has one command a line. Blank lines, and lines that start with #, are skipped.",
		Effect:  Offline, PerThread: true, Run: runSource, Complete: completeFile,
	}, {
		Name: "config", Group: General, Usage: "config [NAME VALUE]", Summary: "Show or set the limits on values, and where sources are",
		Details: `  max-depth      levels of structs and containers
  max-elements   elements of each container
  max-string     characters of each string

"config substitute-path FROM TO" looks in the folder TO for the sources that were compiled
in FROM. Without TO, it removes that rule.`,
		Effect: Offline, Run: runConfig,
	}, {
		Name: "alias", Group: General, Usage: "alias NAME COMMAND...", Summary: "Give a name to the start of a command",
		Details: "  alias shards thread reactor-* print\n  shards counter", Effect: Offline, Run: runAlias,
	}, {
		Name: "info", Aliases: []string{"i"}, Group: General, Usage: "info " + strings.Join(slices.Sorted(maps.Keys(infoTopics)), "|"),
		Summary: "gdb's spelling of other commands", Effect: Offline, PerThread: true, Run: runInfo,
	}, {
		Name: "detach", Group: General, Usage: "detach", Summary: "Let the process run on, even if tlv started it, and exit",
		Effect: Offline, Run: runDetach,
	}, {
		Name: "exit", Aliases: []string{"quit", "q"}, Group: General, Usage: "exit",
		Summary: "Exit. An attached process runs on; one that tlv started is killed",
		Effect:  Offline, Run: func(*Call) error { return ErrExit },
	}}
}

var infoTopics = map[string]string{
	"threads": "threads", "registers": "regs", "sharedlibrary": "libraries",
	"locals": "locals", "args": "args", "breakpoints": "breakpoints",
}

func runInfo(c *Call) error {
	topic, rest := cutWord(c.Args)
	for _, full := range slices.Sorted(maps.Keys(infoTopics)) {
		if topic != "" && strings.HasPrefix(full, topic) {
			return c.Execute(infoTopics[full] + " " + rest)
		}
	}
	return c.Misuse()
}

func runDetach(c *Call) error {
	if c.Session.Release == nil {
		return ErrExit
	}
	if err := c.Snapshot.Once(); err != nil {
		return err
	}
	return cmp.Or(c.Session.Release(), ErrExit)
}

func runSource(c *Call) error {
	path, rest := cutPath(c.Args)
	switch path = ScriptFor(path); {
	case path == "":
		return c.Misuse()
	case IsScript(path):
		return c.RunScript(c, path, Words(rest))
	case rest != "":
		return c.Misuse()
	}
	lines, err := ReadLines(path)
	if err != nil {
		return err
	}
	outcome := c.ExecuteAll(lines)
	if outcome.Exit {
		return errors.Join(Shown(outcome.Err), ErrExit)
	}
	return Shown(outcome.Err)
}

func runAlias(c *Call) error {
	name, expansion := cutWord(c.Args)
	if expansion = strings.TrimSpace(strings.TrimPrefix(expansion, "=")); expansion == "" {
		return c.Misuse()
	}
	return c.Define(&Command{
		Name: name, Usage: name + " ...", Summary: "Short for: " + expansion, Effect: Offline, PerThread: true,
		Run: func(c *Call) error { return c.Execute(expansion + " " + c.Args) }, Complete: completeExpression,
	})
}

// A setting is a limit or a label.
type setting struct {
	Kind  string `json:"setting"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (s setting) JSON(r *view.Records) { r.Add(s) }
func (s setting) Text(p *view.Page)    { p.Linef("%s %s %s", s.Kind, s.Name, s.Value) }

func limitsOf(options *render.Options) map[string]*int {
	return map[string]*int{"max-depth": &options.MaxDepth, "max-elements": &options.MaxElements, "max-string": &options.MaxString}
}

func runConfig(c *Call) error {
	limits := limitsOf(&c.Session.Limits)
	names := slices.Sorted(maps.Keys(limits))
	name, text := cutWord(c.Args)
	// Delve's names for the same limits.
	name = strings.NewReplacer("-variable-recurse", "-depth", "-array-values", "-elements", "-string-len", "-string").Replace(name)
	switch {
	case name == "" || name == "-list":
	case name == substitutePath:
		return c.configureSources(text)
	case limits[name] == nil:
		return fault.Syntax.Errorf("unknown setting %q; the settings are %s", name, strings.Join(append(names, substitutePath), ", "))
	case text != "":
		return positiveFlag(map[string]string{name: text}, name, limits[name])
	default:
		names = []string{name}
	}
	for _, name := range names {
		c.Show(setting{Kind: "config", Name: name, Value: strconv.Itoa(*limits[name])})
	}
	return nil
}

func runHelp(c *Call) error {
	if c.Args == "" {
		c.Show(overview(c.commands))
		return nil
	}
	command := c.Find(c.Args)
	if command == nil {
		return c.unknown(c.Args)
	}
	text := command.Summary + ".\n\n" + indent(command.Usage)
	if command.Details != "" {
		text += "\n\n" + command.Details
	}
	if len(command.Aliases) > 0 {
		text += fmt.Sprintf("\n\nAliases: %s", strings.Join(command.Aliases, ", "))
	}
	c.Show(view.Message(text))
	return nil
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }
