package dap

import (
	"encoding/base64"
	"sort"
	"strconv"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/ui/view"
)

// maxRead bounds one readMemory request. The editor asks again for the rest.
const maxRead = 1 << 20

// parseReadOnly parses what an editor evaluates repeatedly by itself, such as a watch expression.
func parseReadOnly(text string) (*expr.Expr, error) {
	e, err := expr.Parse(text)
	if err == nil && e.Mutates() {
		return nil, fault.Syntax.Errorf("only the debug console can assign; compare with ==")
	}
	return e, err
}

func (s *Server) evaluate(args protocol.EvaluateArguments) (body protocol.EvaluateResponseBody, err error) {
	scope, err := s.scopeOf(args.FrameId)
	if err != nil {
		return body, err
	}
	parse, limits := parseReadOnly, summaryLimits()
	switch args.Context {
	case "repl":
		if line, ok := s.commandIn(args.Expression); ok {
			body.Result, err = s.runCommand(scope, line)
			return body, err
		}
		parse, limits = expr.Parse, s.session.Limits
	case "clipboard", "variables": // for "Copy Value"
		limits = s.session.Limits
	}
	e, err := parse(args.Expression)
	if err != nil {
		return body, err
	}
	reading := scope.Read(e, formatted(limits, args.Format))
	it := item{name: e.Text, path: e.Text, value: reading.Value}
	if e.Mutates() {
		it.path = ""
		s.invalidate("variables")
	} else if _, isPath := e.Root(); !isPath {
		it.path = "(" + e.Text + ")"
	}
	if reading.Failed() {
		return body, reading.Err
	}
	row := s.describe(scope, it, reading)
	return protocol.EvaluateResponseBody{
		Result: row.Value, Type: row.Type, MemoryReference: row.MemoryReference,
		VariablesReference: row.VariablesReference, IndexedVariables: row.IndexedVariables,
	}, nil
}

func (s *Server) readMemory(args protocol.ReadMemoryArguments) (body protocol.ReadMemoryResponseBody, err error) {
	addr, err := strconv.ParseUint(args.MemoryReference, 0, 64)
	if err != nil {
		return body, fault.Syntax.Errorf("%q is not an address", args.MemoryReference)
	}
	addr += uint64(args.Offset)
	data := make([]byte, clamp(args.Count, maxRead))
	unreadable := func(size int) bool { return s.session.Target.ReadMemory(addr, data[:size]) != nil }
	readable := len(data)
	if unreadable(readable) {
		readable = sort.Search(len(data), func(size int) bool { return unreadable(size + 1) })
		if unreadable(readable) {
			readable = 0
		}
		// Memory may be readable again from the next page on.
		const pageSize = 4096
		body.UnreadableBytes = min(len(data)-readable, pageSize-int((addr+uint64(readable))%pageSize))
	}
	body.Address, body.Data = view.Hex(addr).String(), base64.StdEncoding.EncodeToString(data[:readable])
	return body, nil
}
