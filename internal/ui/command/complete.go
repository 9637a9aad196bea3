package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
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

// CompleteExpression completes the name or member at the end of an expression. It offers functions and types
// only if no variable fits.
func CompleteExpression(in *Interpreter, args string) []string {
	return completeLast(in, args, []nameSource{variableNames}, []nameSource{functionNames, typeNames})
}

// CompleteType is CompleteExpression where a type is as likely as a variable.
func CompleteType(in *Interpreter, args string) []string {
	return completeLast(in, args, []nameSource{variableNames, typeNames}, []nameSource{functionNames})
}

func completeLast(in *Interpreter, args string, groups ...[]nameSource) []string {
	s := in.Session
	if match := trailingMember.FindStringSubmatch(args); match != nil {
		members := expr.CompleteMembers(strings.TrimSuffix(args, match[0]), s.In(s.Selected()))
		return WithPrefix(strings.TrimSuffix(args, match[2]), StartingWith(match[2], members))
	}
	// An angle bracket opens template arguments if some name goes on like that, and else compares.
	if typed := trailingTemplate.FindString(args); typed != "" {
		if names := in.completeFrom(typed, groups...); len(names) > 0 {
			return WithPrefix(strings.TrimSuffix(args, typed), names)
		}
	}
	typed := trailingName.FindString(args)
	before := strings.TrimSuffix(args, typed)
	switch {
	case strings.HasSuffix(before, "$"):
		return WithPrefix(before, StartingWith(typed, append(s.LabelNames(), "tid", "ns_tid", "thread_name")))
	case typed == "":
		var names []string
		for _, path := range s.KnownNames("") {
			names = append(names, path.String())
		}
		return WithPrefix(before, typeable("", names))
	default:
		return WithPrefix(before, in.completeFrom(typed, groups...))
	}
}
