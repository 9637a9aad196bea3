// Package fault names the reasons why tlv cannot give a value.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code is a reason as JSON output spells it. It is also an error, for [errors.Is].
type Code string

// The codes are part of the contract with users' scripts.
const (
	NoSymbol     Code = "no-symbol"     // nothing has that name
	Ambiguous    Code = "ambiguous"     // several things have that name
	NotAllocated Code = "not-allocated" // this thread has no copy yet
	NotReady     Code = "not-ready"     // TLS is not set up yet
	OptimizedOut Code = "optimized-out" // the compiler or linker dropped it
	Unreadable   Code = "unreadable"    // not mapped, not in the core, or damaged
	MissingFile  Code = "missing-file"  // a file is absent or has another build ID
	Unsupported  Code = "unsupported"   // tlv or this kind of target cannot do it
	Syntax       Code = "syntax"        // the command or expression is malformed
	Interrupted  Code = "interrupted"   // the user ended the command
	Failed       Code = "failed"        // any other error
)

func (c Code) Error() string { return string(c) }

// Errorf formats an error, as [fmt.Errorf] does, that carries the code.
func (c Code) Errorf(format string, args ...any) error {
	return &coded{code: c, cause: fmt.Errorf(format, args...)}
}

type coded struct {
	code  Code
	cause error
}

func (e *coded) Error() string   { return e.cause.Error() }
func (e *coded) Unwrap() []error { return []error{e.code, e.cause} }

// CodeOf returns the outermost code that err carries.
func CodeOf(err error) Code {
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	return Failed
}
