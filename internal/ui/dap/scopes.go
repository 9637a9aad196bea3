package dap

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
)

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
