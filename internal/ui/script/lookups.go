package script

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
)

// changed forgets what was looked up, since the target, the selection or the printers may be others now.
func (e *engine) changed() {
	e.epoch++
	for _, en := range e.running {
		en.scopes, en.types, en.target = nil, nil, nil
	}
}

// parse remembers expressions, since scripts evaluate them in loops.
func (e *engine) parse(text string) (*expr.Expr, error) {
	const maxParsed = 1024
	if parsed, ok := e.parsed[text]; ok {
		return parsed, nil
	}
	parsed, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(e.parsed) == maxParsed {
		clear(e.parsed)
	}
	e.parsed[text] = parsed
	return parsed, nil
}

// scopeOf returns where the running script evaluates expressions in a thread.
func (e *engine) scopeOf(call *command.Call, thread backend.Thread) *session.Scope {
	en := e.current()
	if en.scope != nil && en.scope.Thread.ID == thread.ID {
		return en.scope
	}
	if en.scopes == nil {
		en.scopes = map[int]*session.Scope{}
	}
	if en.scopes[thread.ID] == nil {
		en.scopes[thread.ID] = call.Scope(thread).RememberNames()
	}
	return en.scopes[thread.ID]
}

func (e *engine) parseType(name string) (*ctype.Type, error) {
	en := e.current()
	if t, ok := en.types[name]; ok {
		return t, nil
	}
	t, err := expr.TypeNamed(e.env(), name)
	if err != nil {
		return nil, err
	}
	if en.types == nil {
		en.types = map[string]*ctype.Type{}
	}
	en.types[name] = t
	return t, nil
}
