package dap

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/ui/view"
)

// maxPage bounds the rows of one response. A last row then leads to the rest.
const maxPage = 1000

// summaryLimits keep a row to what fits on a line, since the rest can be expanded.
func summaryLimits() render.Options {
	return render.Options{MaxDepth: 2, MaxElements: 8, MaxString: 200}
}

// A variableList is what a variablesReference stands for.
type variableList struct {
	*children
	scope  *session.Scope
	offset int // of the first row
}

func (s *Server) variables(args protocol.VariablesArguments) (protocol.VariablesResponseBody, error) {
	body := protocol.VariablesResponseBody{Variables: []protocol.Variable{}}
	list, err := s.variableLists.get(args.VariablesReference)
	if indexed := err == nil && list.indexed > 0 && list.offset == 0; err != nil || args.Filter == "named" && indexed || args.Filter == "indexed" && !indexed {
		return body, err
	}
	start := list.offset + clamp(args.Start, math.MaxInt32)
	for it := range list.from(start) {
		if args.Count > 0 && len(body.Variables) == args.Count {
			break
		}
		if len(body.Variables) == maxPage {
			rest := s.variableLists.add(&variableList{list.children, list.scope, start + maxPage})
			body.Variables = append(body.Variables, protocol.Variable{Name: "...", Value: "more", VariablesReference: rest})
			break
		}
		body.Variables = append(body.Variables, s.describe(list.scope, it, read(list.scope, it, formatted(summaryLimits(), args.Format))))
	}
	return body, s.request.Err()
}

func formatted(options render.Options, format *protocol.ValueFormat) render.Options {
	if format != nil && format.Hex {
		options.Format = 'x'
	}
	return options
}

func read(scope *session.Scope, it item, options render.Options) session.Reading {
	options.Part = it.base
	if it.hex {
		options.Format = 'x'
	}
	if it.listed != nil {
		return scope.ReadVariable(*it.listed, options)
	}
	return scope.Snapshot(it.name, it.value, it.err, options)
}

// describe returns an item's row, with a reference for its children if it has any.
func (s *Server) describe(scope *session.Scope, it item, reading session.Reading) protocol.Variable {
	row := protocol.Variable{Name: render.Escape(it.name), Value: textOf(reading), EvaluateName: it.path}
	if it.err == nil && it.value.Type != nil {
		row.Type = render.Escape(cxxname.Short(it.value.Type.String()))
	}
	if reading.Node == nil {
		return row
	}
	// The protocol wants the memory that a pointer leads to.
	if it.value.Kind() == ctype.Pointer {
		reading.Address, reading.HasAddress = 0, false
		if addr, err := it.value.Uint(); err == nil && addr != 0 {
			reading.Address, reading.HasAddress = addr, true
		}
	}
	if reading.HasAddress {
		row.MemoryReference = view.Hex(reading.Address).String()
	}
	if below := childrenOf(it); below != nil {
		row.VariablesReference = s.variableLists.add(&variableList{children: below, scope: scope})
		row.IndexedVariables = int(min(below.indexed, math.MaxInt32))
	}
	return row
}

// textOf is like a cell of a table, but has room for an error's message.
func textOf(reading session.Reading) string {
	if reading.Err != nil && reading.Initial == nil {
		return errorText(reading.Err)
	}
	return view.CellOf(reading).Text
}

func errorText(err error) string {
	return fmt.Sprintf("<%s: %s>", fault.CodeOf(err), render.Escape(err.Error()))
}

// findItem returns the row that the editor knows by a name.
func (s *Server) findItem(reference int, name string) (*session.Scope, item, error) {
	list, err := s.variableLists.get(reference)
	if err != nil {
		return nil, item{}, err
	}
	start, tries := list.offset, maxWalk
	if list.byPosition {
		position, _ := strconv.Atoi(strings.Trim(name, "[]")) // any other name is not that of row 0
		start, tries = max(position, 0), 1
	}
	for it := range list.from(start) {
		if render.Escape(it.name) == name {
			return list.scope, it, it.err
		}
		tries--
		if tries == 0 {
			break
		}
	}
	return nil, item{}, fault.NoSymbol.Errorf("there is no %q here", name)
}

func (s *Server) setVariable(args protocol.SetVariableArguments) (body protocol.SetVariableResponseBody, err error) {
	scope, it, err := s.findItem(args.VariablesReference, args.Name)
	e, malformed := parseReadOnly(args.Value)
	if err := cmp.Or(err, malformed); err != nil {
		return body, err
	}
	source, err := e.Eval(scope)
	if err == nil {
		err = expr.Assign(it.value, source)
	}
	if err != nil {
		return body, err
	}
	s.invalidate("variables")
	row := s.describe(scope, it, read(scope, it, formatted(summaryLimits(), args.Format)))
	return protocol.SetVariableResponseBody{
		Value: row.Value, Type: row.Type, VariablesReference: row.VariablesReference, IndexedVariables: row.IndexedVariables,
	}, nil
}

func (s *Server) scopes(args protocol.ScopesArguments) (protocol.ScopesResponseBody, error) {
	var body protocol.ScopesResponseBody
	scope, err := s.scopeOf(args.FrameId)
	if err != nil {
		return body, err
	}
	add := func(name, hint string, list func(*session.Scope) []item) {
		reference := s.variableLists.add(&variableList{scope: scope, children: named(func() []item { return list(scope) })})
		body.Scopes = append(body.Scopes, protocol.Scope{Name: name, PresentationHint: hint, VariablesReference: reference})
	}
	_, noFrame := scope.StackFrame()
	if noFrame == nil {
		add("Locals", "locals", func(scope *session.Scope) []item { return localItems(scope.Locals) })
		add("Arguments", "arguments", func(scope *session.Scope) []item { return localItems(scope.Args) })
	}
	add("Thread-locals", "", threadLocalItems)
	if noFrame == nil {
		add("Registers", "registers", registerItems)
	}
	return body, nil
}

// failure returns the item that says why a list is missing or incomplete.
func failure(err error) item { return item{name: "error", err: err} }

func localItems(list func() ([]session.Local, error)) (items []item) {
	locals, err := list()
	for i, local := range locals {
		it := item{name: local.Name, path: local.Name, value: local.Value}
		if local.Shadowed || local.Name == "" {
			it.name, it.path = numbered(local.Name, i), ""
		}
		items = append(items, it)
	}
	if err != nil {
		items = append(items, failure(err))
	}
	return items
}

// numbered makes a repeated name unique, as an editor needs.
func numbered(name string, position int) string { return fmt.Sprintf("%s #%d", name, position) }

func threadLocalItems(scope *session.Scope) (items []item) {
	variables, err := scope.Session.ThreadLocals()
	if err != nil {
		return []item{failure(err)}
	}
	for _, v := range slices.SortedStableFunc(slices.Values(variables), func(a, b program.Listed) int { return cmp.Compare(rankOf(a), rankOf(b)) }) {
		it := item{name: v.Spelling, path: globalName(v.Spelling), listed: &v}
		it.value = scope.Session.Value(scope.Env(), v.Variable, scope.Thread.ID)
		items = append(items, it)
	}
	return items
}

var (
	runtimeLibrary = regexp.MustCompile(`(^|/)(ld|lib(c|m|dl|rt|pthread|resolv|stdc\+\+|c\+\+|c\+\+abi|gcc_s|gomp|unwind|std))[-.][^/]*$`)
	runtimeName    = regexp.MustCompile(`^(_|std::|errno$)`)
)

// rankOf puts the program's own thread-locals first, then those of a runtime that is linked
// into it, and last those of the runtime's libraries.
func rankOf(v program.Listed) int {
	switch {
	case runtimeLibrary.MatchString(v.Module.Path):
		return 2
	case runtimeName.MatchString(v.Path().String()):
		return 1
	}
	return 0
}

// globalName qualifies a static or thread-local so that no local can hide it.
func globalName(spelling string) string {
	if strings.ContainsAny(spelling, ":'") {
		return spelling
	}
	return "::" + spelling
}

func registerItems(scope *session.Scope) (items []item) {
	for _, register := range scope.Env().Arch.Registers {
		v, err := scope.Dollar(register.Name)
		items = append(items, item{name: register.Name, path: "$" + register.Name, value: v, err: err, hex: true})
	}
	return items
}
