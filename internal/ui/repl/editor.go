// Package repl reads commands from a person at a terminal, or from a pipe.
package repl

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"

	"github.com/tlv/tlv/internal/ui/command"
)

const prompt = "(tlv) "

// Runner runs lines, as command.Interpreter.Run does.
type Runner func(lines []string, stayPaused bool) command.Outcome

// Editor is a prompt with history and completion.
type Editor struct {
	line    *liner.State
	history string
	plain   *bufio.Reader
}

// NewEditor takes over the terminal until Close. History is kept in a file, if one is named.
func NewEditor(history string, complete func(line string) []string) *Editor {
	e := &Editor{line: liner.NewLiner(), history: history}
	e.line.SetTabCompletionStyle(liner.TabPrints)
	e.line.SetCompleter(complete)
	if file, err := os.Open(history); err == nil {
		_, _ = e.line.ReadHistory(file) // history is a convenience, and never worth an error
		_ = file.Close()
	}
	return e
}

// Loop runs commands until exit or Ctrl-D. Ctrl-C clears the line.
func (e *Editor) Loop(run Runner, repeats func(line string) bool) error {
	fmt.Fprintln(os.Stderr, "Type 'help' for a list of commands.")
	repeat := ""
	for {
		line, err := e.read()
		switch {
		case errors.Is(err, io.EOF):
			fmt.Fprintln(os.Stderr, "exit")
			return nil
		case err != nil:
			return fmt.Errorf("reading a command: %w", err)
		case strings.TrimSpace(line) == "":
			line = repeat
		default:
			e.line.AppendHistory(line)
		}
		// As in Delve, an empty line repeats a step.
		repeat = ""
		if repeats(line) {
			repeat = line
		}
		if run([]string{line}, true).Exit {
			return nil
		}
	}
}

func (e *Editor) read() (string, error) {
	line, err := e.line.Prompt(prompt)
	if !errors.Is(err, liner.ErrNotTerminalOutput) {
		return line, err
	}
	// Results are going to a file or a pipe, and the prompt must stay out of them.
	fmt.Fprint(os.Stderr, prompt)
	if e.plain == nil {
		_ = e.line.Close() // gives line editing back to the terminal
		e.plain = bufio.NewReader(os.Stdin)
	}
	return e.plain.ReadString('\n')
}

// Close gives the terminal back and saves the history.
func (e *Editor) Close() error {
	if e.history != "" && os.MkdirAll(filepath.Dir(e.history), 0o700) == nil {
		if file, err := os.OpenFile(e.history, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
			_, _ = e.line.WriteHistory(file)
			_ = file.Close()
		}
	}
	return e.line.Close()
}
