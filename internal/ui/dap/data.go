package dap

import (
	"cmp"
	"fmt"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
)

// dataBreakpointInfo answers with an id that is an expression which means the same in any frame.
func (s *Server) dataBreakpointInfo(args protocol.DataBreakpointInfoArguments) (protocol.DataBreakpointInfoResponseBody, error) {
	info, err := s.watchable(args)
	if err != nil {
		return protocol.DataBreakpointInfoResponseBody{Description: err.Error()}, nil //nolint:nilerr // a null id is the protocol's refusal
	}
	info.AccessTypes = []protocol.DataBreakpointAccessType{"write"}
	return info, nil
}

func (s *Server) watchable(args protocol.DataBreakpointInfoArguments) (info protocol.DataBreakpointInfoResponseBody, err error) {
	if s.session.Target.Runner == nil {
		return info, fault.Unsupported.Errorf("only a live native process can be watched")
	}
	scope, it, err := s.itemToWatch(args)
	if err != nil {
		return info, err
	}
	info.Description = strings.TrimPrefix(cmp.Or(it.path, it.name), "::")
	if root, rest := staticRoot(scope, it.path); root != nil {
		info.DataId, info.CanPersist = globalName(s.session.SpellingOf(root))+rest, true
		if root.PerThread() {
			info.Description += " in every thread"
		}
		return info, nil
	}
	info.DataId, err = byAddress(it.value)
	return info, err
}

func (s *Server) itemToWatch(args protocol.DataBreakpointInfoArguments) (*session.Scope, item, error) {
	if args.VariablesReference != 0 {
		return s.findItem(args.VariablesReference, args.Name)
	}
	scope, err := s.scopeOf(args.FrameId)
	if err != nil {
		return nil, item{}, err
	}
	e, err := parseReadOnly(args.Name)
	if err != nil {
		return nil, item{}, err
	}
	v, err := e.Eval(scope)
	return scope, item{name: e.Text, path: e.Text, value: v}, err
}

// staticRoot splits a path into the static or thread-local that it starts from, if any, and the rest.
func staticRoot(scope *session.Scope, path string) (root *program.Variable, rest string) {
	e, err := expr.Parse(path)
	if err != nil {
		return nil, ""
	}
	name, isPath := e.Root()
	if rest, isPrefix := strings.CutPrefix(e.Text, name); isPath && isPrefix {
		root, _ = scope.Variable(name) // there is none for a local
		return root, rest
	}
	return nil, ""
}

// byAddress returns an expression for the memory that a value occupies, with built-in types alone.
func byAddress(v value.Value) (string, error) {
	v, err := v.Referent()
	if err != nil {
		return "", err
	}
	addr, inMemory := v.Address()
	if !inMemory {
		return "", fault.Unsupported.Errorf("this value has no address: it is a bitfield, in a register, or computed")
	}
	size, err := v.Type.Sizeof()
	switch u := v.Type.Underlying(); {
	case u.Kind == ctype.Pointer:
		return fmt.Sprintf("*(void **)%#x", addr), err
	case value.IsNumber(u) && u.Kind != ctype.Enum:
		return fmt.Sprintf("*(%s *)%#x", u.Name, addr), err
	default:
		return fmt.Sprintf("*(unsigned char (*)[%d])%#x", size, addr), err
	}
}
