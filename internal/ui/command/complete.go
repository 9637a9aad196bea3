package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Complete returns the lines that a partly typed one can become.
func (in *Interpreter) Complete(line string) []string {
	word, args, hasArgs := strings.Cut(strings.TrimLeft(line, " "), " ")
	if !hasArgs {
		return WithPrefix(strings.TrimSuffix(line, word), CompleteCommand(in, word))
	}
	name, _, _ := strings.Cut(word, "/")
	command := in.Find(name)
	if command == nil || command.Complete == nil {
		return nil
	}
	args = strings.TrimLeft(args, " ")
	return WithPrefix(strings.TrimSuffix(line, args), command.Complete(in, args))
}

// WithPrefix puts a prefix before each completion.
func WithPrefix(prefix string, completions []string) []string {
	for i := range completions {
		completions[i] = prefix + completions[i]
	}
	return completions
}

// StartingWith returns the candidates that begin with what was typed, in order and each once.
func StartingWith(typed string, candidates []string) []string {
	candidates = slices.DeleteFunc(candidates, func(candidate string) bool {
		return !strings.HasPrefix(candidate, typed) || render.Escape(candidate) != candidate
	})
	slices.Sort(candidates)
	return slices.Compact(candidates)
}

// CompleteCommand completes the name of a command.
func CompleteCommand(in *Interpreter, typed string) []string {
	var names []string
	for _, c := range in.commands {
		names = append(names, c.Name)
	}
	return StartingWith(typed, names)
}

var (
	trailingMember   = regexp.MustCompile(`(\.|->)(\w*)$`)
	trailingTemplate = regexp.MustCompile(`[\w:]*<[\w:<>, *]*$`)
	trailingName     = regexp.MustCompile(`[\w:]*$`)
)

// CompleteExpression completes the variable or member at the end of an expression.
func CompleteExpression(in *Interpreter, args string) []string {
	s := in.Session
	if match := trailingMember.FindStringSubmatch(args); match != nil {
		members := expr.CompleteMembers(strings.TrimSuffix(args, match[0]), s.In(s.Selected()))
		return WithPrefix(strings.TrimSuffix(args, match[2]), StartingWith(match[2], members))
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
	return WithPrefix(strings.TrimSuffix(args, typed), StartingWith(typed, names))
}

// CompleteFunction offers the executable's functions, once enough is typed to narrow them down.
func CompleteFunction(in *Interpreter, typed string) []string {
	stem := typed[strings.LastIndex(typed, ":")+1:]
	info, err := in.Session.Modules()[0].Info()
	if err != nil || stem == "" {
		return nil
	}
	var names []string
	for _, name := range info.Symbols.FunctionNames(stem) {
		names = append(names, name.String())
	}
	return StartingWith(typed, names)
}
