package stacks

import (
	"regexp"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
)

const (
	asyncFlag   = "-async"
	contextFlag = "-context"
)

func contextCommand() *command.Command {
	return &command.Command{
		Name: "context", Group: command.Stack, Usage: "context EXPR [COMMAND]\ncontext -async [HANDLE [COMMAND]]\ncontext -clear",
		Summary: "Select a stack that is not the thread's own, or run a command in it",
		Details: `EXPR is a jmp_buf or a ucontext_t, or points to one. With -async, the stack is a coroutine and those that await it.
An expression with spaces needs parentheses. -clear, or selecting a thread, returns to the thread's own stack.

  context &fiber->jmpbuf frame 3 locals
  context -async task.handle`,
		PerThread: true, Run: runContext,
	}
}

func runContext(c *command.Call) error {
	args := c.Args
	flags := c.Flags(asyncFlag, "-clear")
	_, async := flags[asyncFlag]
	_, own := flags["-clear"]
	text, line := cutExpression(c.Args)
	if own && (async || text != "") || !own && !async && text == "" {
		return c.UsageError()
	}
	if line == "" && len(c.Threads) != 1 {
		return fault.Syntax.Errorf("only one stack can be selected; choose one thread, or add a command")
	}
	// Each thread may have a context of its own.
	return c.EachScopeKeepGoing(func(scope *session.Scope) error {
		var origin stack.Origin
		if !own {
			var err error
			origin, err = originOf(scope, text, async)
			if err != nil {
				return err
			}
		}
		call := *c
		call.Origin, call.Frame, call.Threads = &origin, new(0), []backend.Thread{scope.Thread}
		call.Args, call.Frames = args, nil
		return runInFrames(&call, line)
	})
}

// cutExpression takes the first word off a text, with any spaces that are inside brackets.
func cutExpression(text string) (expression, rest string) {
	depth := 0
	for i, r := range text {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case (r == ' ' || r == '\t') && depth <= 0:
			return text[:i], strings.TrimSpace(text[i:])
		}
	}
	return text, ""
}

func originOf(scope *session.Scope, text string, async bool) (stack.Origin, error) {
	if text == "" {
		return stack.Origin{Kind: stack.Awaiters}, nil
	}
	v, err := scope.Eval(text)
	switch {
	case err != nil:
		return stack.Origin{}, err
	case async:
		return scope.AwaitersOf(v)
	}
	return scope.ContextOf(v)
}

var (
	originFlag = regexp.MustCompile(`(?:^|\s)(-async|-context)(?:\s+|$)`)
	// A number is the depth, unless it is the operand of an operator.
	trailingArguments = regexp.MustCompile(`(?:^|([\w)\]'"])\s+)((?:(?:-[a-z]+|\d{1,4})(?:\s+|$))+)$`)
)

// takeOrigin removes -async or -context, with its expression, from the arguments of stack.
// It returns the function that puts a scope on that stack.
func takeOrigin(c *command.Call) (enter func(*session.Scope) error, err error) {
	at := originFlag.FindStringSubmatchIndex(c.Args)
	if at == nil {
		return func(*session.Scope) error { return nil }, nil
	}
	flag, text := c.Args[at[2]:at[3]], c.Args[at[1]:]
	c.Args = c.Args[:at[0]]
	for word, rest := command.CutWord(text); strings.HasPrefix(word, "-"); word, rest = command.CutWord(text) {
		c.Args, text = c.Args+" "+word, rest
	}
	if after := trailingArguments.FindStringSubmatchIndex(text); after != nil {
		c.Args, text = c.Args+" "+text[after[4]:], strings.TrimSpace(text[:after[4]])
	}
	if text == "" && flag == contextFlag {
		return nil, c.UsageError()
	}
	return func(scope *session.Scope) (err error) {
		scope.Origin, err = originOf(scope, text, flag == asyncFlag)
		return err
	}, nil
}
