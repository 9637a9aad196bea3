package command

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Complete returns the lines that a partly typed one can become.
func (in *Interpreter) Complete(line string) []string {
	word, args, hasArgs := strings.Cut(strings.TrimLeft(line, " "), " ")
	if !hasArgs {
		return withPrefix(strings.TrimSuffix(line, word), completeCommand(in, word))
	}
	name, _, _ := strings.Cut(word, "/")
	command := in.Find(name)
	if command == nil || command.Complete == nil {
		return nil
	}
	args = strings.TrimLeft(args, " ")
	return withPrefix(strings.TrimSuffix(line, args), command.Complete(in, args))
}

func withPrefix(prefix string, completions []string) []string {
	for i := range completions {
		completions[i] = prefix + completions[i]
	}
	return completions
}

// startingWith returns the candidates that begin with what was typed, in order and each once.
func startingWith(typed string, candidates []string) []string {
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool {
		return !strings.HasPrefix(candidate, typed) || render.Escape(candidate) != candidate
	})
	slices.Sort(candidates)
	return slices.Compact(candidates)
}

func completeCommand(in *Interpreter, typed string) []string {
	var names []string
	for _, c := range in.commands {
		names = append(names, c.Name)
	}
	return startingWith(typed, names)
}

func completeThread(in *Interpreter, args string) []string {
	if selector, line, hasCommand := strings.Cut(args, " "); hasCommand {
		if strings.HasPrefix(line, "where ") {
			return completeExpression(in, args)
		}
		return withPrefix(selector+" ", in.Complete(line))
	}
	selectors := []string{"all"}
	for _, thread := range in.Session.Threads() {
		selectors = append(selectors, strconv.Itoa(thread.ID))
	}
	return startingWith(args, selectors)
}

func completeFile(_ *Interpreter, typed string) []string {
	paths, _ := filepath.Glob(typed + "*") // a bad pattern has no completions
	return startingWith(typed, paths)
}

var (
	trailingMember   = regexp.MustCompile(`(\.|->)(\w*)$`)
	trailingTemplate = regexp.MustCompile(`[\w:]*<[\w:<>, *]*$`)
	trailingName     = regexp.MustCompile(`[\w:]*$`)
)

func completeExpression(in *Interpreter, args string) []string {
	s := in.Session
	if match := trailingMember.FindStringSubmatch(args); match != nil {
		members := expr.CompleteMembers(strings.TrimSuffix(args, match[0]), s.In(s.Selected()))
		return withPrefix(strings.TrimSuffix(args, match[2]), startingWith(match[2], members))
	}
	// An angle bracket opens template arguments if some name goes on like that, and else compares.
	if typed := trailingTemplate.FindString(args); typed != "" {
		if lines := completeName(in, args, typed); len(lines) > 0 {
			return lines
		}
	}
	return completeName(in, args, trailingName.FindString(args))
}

func completeName(in *Interpreter, args, typed string) []string {
	var names []string
	for _, path := range in.Session.KnownNames(typed[strings.LastIndex(typed, ":")+1:]) {
		if name := path.String(); cxxname.Quote(name) == name {
			names = append(names, name)
		}
	}
	return withPrefix(strings.TrimSuffix(args, typed), startingWith(typed, names))
}
