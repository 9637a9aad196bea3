package general

import (
	"strings"

	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/names"
)

// An infoTopic runs a line, or else a command that a user's own of the same name must not replace.
type infoTopic struct {
	name, line string
	command    *command.Command
}

// An abbreviation means the first topic that it fits, so new ones go last.
var infoTopics = []infoTopic{
	{name: "args", line: "args"},
	{name: "breakpoints", line: "breakpoints"},
	{name: "locals", line: "locals"},
	{name: "registers", line: "regs"},
	{name: "sharedlibrary", line: "libraries"},
	{name: "threads", line: "threads"},
	{name: "variables", command: names.Vars()},
	{name: "functions", command: names.Funcs()},
	{name: "types", command: names.Types()},
	{name: "symbol", command: names.Symbol()},
	{name: "proc", command: names.Mappings()},
	{name: "display", line: "display -list"},
}

func infoCommand() *command.Command {
	return &command.Command{
		Name: "info", Aliases: []string{"i"}, Group: command.General,
		Usage: "info args|breakpoints|display|locals|registers|sharedlibrary|threads\n" +
			"info variables|functions|types [REGEXP]\ninfo symbol ADDRESS\ninfo proc mappings",
		Summary: "gdb's spelling of other commands; name an address, or list the mappings",
		Effect:  command.Offline, PerThread: true, Run: runInfo, Complete: completeInfo,
	}
}

func runInfo(c *command.Call) error {
	word, rest := command.CutWord(c.Args)
	for _, topic := range infoTopics {
		switch {
		case word == "" || !strings.HasPrefix(topic.name, word):
		case topic.command != nil:
			return c.RunCommand(topic.command, rest)
		default:
			return c.Execute(topic.line + " " + rest)
		}
	}
	return c.UsageError()
}

func completeInfo(in *command.Interpreter, args string) []string {
	if strings.HasPrefix(args, "symbol ") {
		return command.CompleteExpression(in, args)
	}
	var topics []string
	for _, topic := range infoTopics {
		topics = append(topics, strings.Replace(topic.name, "proc", "proc mappings", 1))
	}
	return command.StartingWith(args, topics)
}
