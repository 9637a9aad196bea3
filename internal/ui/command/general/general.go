// Package general holds the commands about the session: help, files, settings and leaving.
package general

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/ui/command"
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

"config substitute-path FROM TO" looks in the folder TO for the sources that were compiled
in FROM. Without TO, it removes that rule.`,
		Effect: command.Offline, Run: runConfig,
	}, {
		Name: "alias", Group: command.General, Usage: "alias NAME COMMAND...", Summary: "Give a name to the start of a command",
		Details: "  alias shards thread reactor-* print\n  shards counter", Effect: command.Offline, Run: runAlias,
	}, {
		Name: "info", Aliases: []string{"i"}, Group: command.General, Usage: "info " + strings.Join(slices.Sorted(maps.Keys(infoTopics)), "|"),
		Summary: "gdb's spelling of other commands", Effect: command.Offline, PerThread: true, Run: runInfo,
	}, {
		Name: "detach", Group: command.General, Usage: "detach", Summary: "Let the process run on, even if tlv started it, and exit",
		Effect: command.Offline, Run: runDetach,
	}, {
		Name: "exit", Aliases: []string{"quit", "q"}, Group: command.General, Usage: "exit",
		Summary: "Exit. An attached process runs on; one that tlv started is killed",
		Effect:  command.Offline, Run: func(*command.Call) error { return command.ErrExit },
	}}
}

var infoTopics = map[string]string{
	"threads": "threads", "registers": "regs", "sharedlibrary": "libraries",
	"locals": "locals", "args": "args", "breakpoints": "breakpoints",
}

func runInfo(c *command.Call) error {
	topic, rest := command.CutWord(c.Args)
	for _, full := range slices.Sorted(maps.Keys(infoTopics)) {
		if topic != "" && strings.HasPrefix(full, topic) {
			return c.Execute(infoTopics[full] + " " + rest)
		}
	}
	return c.UsageError()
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
	lines, err := command.ReadLines(path)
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
