package dap

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf16"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/builtin"
	"github.com/tlv/tlv/internal/ui/script"
	"github.com/tlv/tlv/internal/ui/view"
)

// newConsole returns an interpreter that cannot run or end the target without the editor knowing.
// The refusal is in its table, so that it holds for aliases, files and scripts too.
func (s *Server) newConsole() *command.Interpreter {
	out := &stream{editor: s.editor, category: "console"}
	in := builtin.New(s.session, view.NewPage(out, out))
	script.Install(in)
	harmless := []string{"condition", "clear", "clearall"}
	for _, c := range in.Commands() {
		if c.Effect == command.Runs && !slices.Contains(harmless, c.Name) || c.Name == "detach" || c.Name == "exit" {
			c.Effect, c.NoArgs = command.Offline, false
			c.Run = func(*command.Call) error {
				return fault.Unsupported.Errorf("the editor would lose track of the process; use its own controls in place of `%s`", c.Name)
			}
		}
	}
	return in
}

// commandIn returns the command in a line from the console. A minus may also start an expression.
func (s *Server) commandIn(text string) (line string, ok bool) {
	if line, ok := strings.CutPrefix(text, "`"); ok {
		return line, true
	}
	line, ok = strings.CutPrefix(text, "-")
	word, _, _ := strings.Cut(line, " ")
	name, _, _ := strings.Cut(word, "/")
	return line, ok && s.console.Find(name) != nil
}

// runCommand runs a line in the editor's frame, and returns its output.
func (s *Server) runCommand(scope *session.Scope, line string) (string, error) {
	defer s.selectScope(scope)()
	var out strings.Builder
	var outcome command.Outcome
	_ = s.console.Capture(view.NewPage(&out, &out), func() error { // a failure is in the output
		outcome = s.console.Run(s.request, []string{line}, true)
		return nil
	})
	s.syncBreakpoints()
	s.invalidate("threads", "variables")
	text := strings.TrimSuffix(out.String(), "\n")
	if outcome.Err != nil {
		return "", errors.New(text)
	}
	return text, nil
}

func (s *Server) selectScope(scope *session.Scope) (restore func()) {
	thread, frame, origin := s.session.Thread, s.session.Frame, s.session.Origin
	s.session.Thread, s.session.Frame = scope.Thread.ID, scope.Frame
	return func() { s.session.Thread, s.session.Frame, s.session.Origin = thread, frame, origin }
}

func (s *Server) completions(args protocol.CompletionsArguments) (protocol.CompletionsResponseBody, error) {
	body := protocol.CompletionsResponseBody{Targets: []protocol.CompletionItem{}}
	scope, err := s.scopeOf(args.FrameId)
	if err != nil {
		return body, err
	}
	defer s.selectScope(scope)()
	units := utf16.Encode([]rune(args.Text)) // which columns count
	typed := string(utf16.Decode(units[:clamp(args.Column-firstOf(s.client.ColumnsStartAt1), len(units))]))
	line, isCommand := s.commandIn(typed)
	if !isCommand && (!strings.HasPrefix(typed, "-") || strings.Contains(typed, " ")) {
		line = "print " + typed
	}
	// An editor replaces the word before the cursor.
	word := strings.LastIndexAny(line, " .>:()[]*&+,=") + 1
	for _, completed := range s.console.Complete(line) {
		if rest, ok := strings.CutPrefix(completed, line[:word]); ok {
			body.Targets = append(body.Targets, protocol.CompletionItem{Label: rest})
		}
	}
	return body, nil
}
