package stacks

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

const (
	// unnamedCode is how many bytes are shown where no symbol tells how long the function is.
	unnamedCode = 64
	// maxDisassembled is more bytes than a compiler puts in one function.
	maxDisassembled = 4 << 20
)

func disassembleCommand() *command.Command {
	return &command.Command{
		Name: "disassemble", Aliases: []string{"disass"}, Group: command.Control,
		Usage:   "disassemble [FUNCTION | ADDRESS | START, END]",
		Summary: "Show machine code, with its source lines",
		Details: `Without an argument, it shows the selected frame's function. It works on cores too.

  disassemble work
  disassemble $pc, $pc + 32`,
		PerThread: true, Run: runDisassemble, Complete: command.CompleteFunction,
	}
}

type instructionRecord struct {
	PC          view.Hex `json:"pc"`
	Symbol      string   `json:"symbol,omitempty"`
	Bytes       string   `json:"bytes"`
	Instruction string   `json:"instruction"`
	Target      string   `json:"target,omitempty"` // the symbol that it refers to
	File        string   `json:"file,omitempty"`
	Line        int      `json:"line,omitempty"`
	Current     bool     `json:"current,omitempty"`

	source string // set where the line changes
}

type disassembly struct {
	title        string
	instructions []instructionRecord
}

func runDisassemble(c *command.Call) error {
	if target := c.Session.Target; target.Registers == nil {
		return fault.Unsupported.Errorf("tlv cannot disassemble the code of a %s target", target.Arch().Name)
	}
	return c.EachScope(func(scope *session.Scope) error {
		frame, err := scope.StackFrame()
		if err != nil {
			return err
		}
		start, end := functionAround(c, frame.LookupPC, frame.PC)
		if c.Args != "" {
			start, end, err = codeRange(c, scope)
			if err != nil {
				return err
			}
		}
		instructions, err := disassemble(c, start, end, frame.PC)
		if err == nil {
			c.Show(disassembly{c.Title(scope), instructions})
		}
		return err
	})
}

// functionAround returns the function that holds addr, or else some code from a known instruction on.
func functionAround(c *command.Call, addr, known uint64) (start, end uint64) {
	if m, symbol, ok := c.Session.SymbolAt(addr); ok && symbol.Kind == object.Function && symbol.Size > 0 {
		return m.Bias + symbol.Value, m.Bias + symbol.Value + symbol.Size
	}
	return known, known + unnamedCode
}

func codeRange(c *command.Call, scope *session.Scope) (start, end uint64, err error) {
	expressions, err := expr.ParseList(c.Args)
	if err != nil {
		return 0, 0, err
	}
	var bounds []uint64
	for _, e := range expressions {
		v, err := e.Eval(scope)
		if err == nil {
			v, err = v.Decay()
		}
		if err != nil {
			return 0, 0, err
		}
		bound, err := v.Uint()
		if err != nil {
			return 0, 0, err
		}
		bounds = append(bounds, bound)
	}
	switch {
	case len(bounds) == 1:
		start, end = functionAround(c, bounds[0], bounds[0])
		return start, end, nil
	case len(bounds) == 2 && bounds[0] < bounds[1]:
		return bounds[0], bounds[1], nil
	}
	return 0, 0, c.UsageError()
}

// disassemble returns the instructions that start from start up to end.
func disassemble(c *command.Call, start, end, current uint64) ([]instructionRecord, error) {
	if end-start > maxDisassembled {
		return nil, fault.Unsupported.Errorf("%d bytes are too many to disassemble: the limit is %d", end-start, maxDisassembled)
	}
	s := c.Session
	code := make([]byte, end-start+disasm.MaxLength)
	if s.Target.ReadMemory(start, code) != nil { // the last instruction may reach past end, but need not
		code = code[:end-start]
		if err := s.Target.ReadMemory(start, code); err != nil {
			return nil, err
		}
	}
	var records []instructionRecord
	var previous instructionRecord
	for instruction := range disasm.All(s.Target.Arch(), code, start) {
		if instruction.Address >= end || c.Context.Err() != nil {
			break
		}
		place := s.Stacks.Describe(instruction.Address)
		record := instructionRecord{
			PC: view.Hex(instruction.Address), Symbol: s.Symbolize(instruction.Address), Bytes: fmt.Sprintf("%x", instruction.Bytes),
			Instruction: instruction.Text, Target: s.Symbolize(instruction.Target),
			File: place.File, Line: place.Line, Current: instruction.Address == current,
		}
		if record.Line != 0 && (record.Line != previous.Line || record.File != previous.File) {
			record.source = fmt.Sprintf("%s:%d", path.Base(record.File), record.Line)
			if lines, _ := s.Source(record.File); record.Line <= len(lines) {
				record.source += "  " + strings.Join(strings.Fields(lines[record.Line-1]), " ")
			}
		}
		records, previous = append(records, record), record
	}
	return records, c.Context.Err()
}

// ShowInstruction shows one for a person to read, if it can be read. It adds no JSON record.
func ShowInstruction(c *command.Call, pc uint64) {
	if instructions, err := disassemble(c, pc, pc+1, pc); err == nil {
		c.Show(view.TextOnly{Result: disassembly{instructions: instructions}})
	}
}

func (d disassembly) JSON(r *view.Records) { view.AddAll(r, d.instructions) }

func (d disassembly) Text(p *view.Page) {
	p.Title(d.title)
	function := ""
	for _, i := range d.instructions {
		name, offset, _ := strings.Cut(i.Symbol, "+0x")
		if name != function && len(d.instructions) > 1 {
			p.Styledf(view.Bold, "%s:", cmp.Or(name, "??"))
		}
		function = name
		if i.source != "" {
			p.Styledf(view.Faint, "%s", i.source)
		}
		style, arrow, text := view.Plain, "  ", i.Instruction
		if i.Current {
			style, arrow = view.Bold, "=>"
		}
		if i.Target != "" {
			text += " <" + i.Target + ">"
		}
		if name != "" {
			offset = "+0x" + cmp.Or(offset, "0")
		}
		p.Styledf(style, "%s %s %-7s %s", arrow, i.PC, offset, text)
	}
}
