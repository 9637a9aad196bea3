// Package view shows the results of commands, as text for people or as JSON Lines for programs.
package view

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
)

// Result is what a command found out. It holds all its data, so that it can be shown after
// the target has been detached.
type Result interface {
	Text(*Page)
	JSON(*Records)
}

// Output receives results.
type Output interface {
	Show(Result)
}

// Records writes one JSON object a line.
type Records struct{ add func(record any) }

// NewRecords returns an Output that writes JSON Lines.
func NewRecords(w io.Writer) *Records {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return &Records{func(record any) { _ = encoder.Encode(record) }}
}

// RecordsTo returns an Output that passes on each record as it is, with no encoding.
func RecordsTo(add func(record any)) *Records { return &Records{add} }

// Show implements Output.
func (r *Records) Show(result Result) { result.JSON(r) }

// Add writes a record. Whoever owns the writer sees its errors.
func (r *Records) Add(record any) { r.add(record) }

// AddAll writes a record for each item.
func AddAll[T any](r *Records, items []T) {
	for _, item := range items {
		r.Add(item)
	}
}

// Error is an error as JSON shows it.
type Error struct {
	Code    fault.Code `json:"code"`
	Message string     `json:"message"`
}

// ErrorOf returns nil for nil.
func ErrorOf(err error) *Error {
	if err == nil {
		return nil
	}
	if code := fault.CodeOf(err); code != fault.Interrupted {
		return &Error{code, err.Error()}
	}
	return &Error{fault.Interrupted, "interrupted"}
}

// Hex is an address, which JSON shows as a string because its readers round large numbers.
type Hex uint64

func (h Hex) String() string { return fmt.Sprintf("%#x", uint64(h)) }

// MarshalText implements encoding.TextMarshaler.
func (h Hex) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// Page writes text. Everything that goes through it is escaped, wherever it came from.
type Page struct {
	// Width, if not nil, returns the columns of the terminal that the text goes to.
	Width func() int
	Color bool

	out    *bufio.Writer
	errors io.Writer
}

// NewPage returns an Output that writes answers to out, and errors to errors.
func NewPage(out, errors io.Writer) *Page {
	return &Page{out: bufio.NewWriter(out), errors: errors}
}

// Show implements Output.
func (p *Page) Show(result Result) {
	result.Text(p)
	_ = p.out.Flush() // whoever owns the writer sees its errors
}

// Columns returns the width to fit text to, or 0 if there is no limit.
func (p *Page) Columns() int {
	if p.Width == nil {
		return 0
	}
	return p.Width()
}

// Linef writes one line.
func (p *Page) Linef(format string, args ...any) { p.Styledf(Plain, format, args...) }

// Styledf writes one line in a style.
func (p *Page) Styledf(style Style, format string, args ...any) {
	_, _ = p.out.WriteString(p.paint(style, render.Escape(fmt.Sprintf(format, args...))) + "\n")
}

// Lines writes text of several lines.
func (p *Page) Lines(text string) {
	for line := range strings.Lines(text) {
		p.Linef("%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}

// Errorf writes one line to the stream for errors.
func (p *Page) Errorf(format string, args ...any) {
	_ = p.out.Flush()
	_, _ = fmt.Fprintln(p.errors, render.Escape(fmt.Sprintf(format, args...)))
}

// Style is a way to set text apart on a terminal.
type Style string

// The styles, as ANSI codes.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Failure Style = "31"
	Caveat  Style = "33"
)

func (p *Page) paint(style Style, text string) string {
	if !p.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Message is a result that is one remark.
type Message string

// Text implements Result.
func (m Message) Text(p *Page) { p.Lines(string(m)) }

// JSON implements Result.
func (m Message) JSON(r *Records) {
	r.Add(struct {
		Message Message `json:"message"`
	}{m})
}

// Failure writes an error with its code, after a prefix that says where it arose.
func (p *Page) Failure(where string, err error) {
	shown := ErrorOf(err)
	lines := strings.Split(shown.Message, "\n")
	if shown.Code != fault.Failed && shown.Code != fault.Interrupted {
		lines[0] += " [" + string(shown.Code) + "]"
	}
	p.Errorf("error: %s%s", where, lines[0])
	if syntax, ok := errors.AsType[*expr.SyntaxError](err); ok {
		lines = append(lines, strings.Split(syntax.Caret(), "\n")...)
	}
	for _, line := range lines[1:] {
		p.Errorf("  %s", line)
	}
}

// Title writes the line that sets one thread's result apart, unless it is empty.
func (p *Page) Title(title string) {
	if title != "" {
		p.Linef("")
		p.Styledf(Bold, "%s", title)
	}
}

// TextOnly is a result that adds no JSON record.
type TextOnly struct{ Result }

// JSON implements Result.
func (TextOnly) JSON(*Records) {}

// Setting is a limit or a label.
type Setting struct {
	Kind  string `json:"setting"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// JSON implements Result.
func (s Setting) JSON(r *Records) { r.Add(s) }

// Text implements Result.
func (s Setting) Text(p *Page) { p.Linef("%s %s %s", s.Kind, s.Name, s.Value) }
