package script

import (
	"go.starlark.net/starlark"

	"github.com/tlv/tlv/internal/debugger/exception"
)

// exception gives what a std::exception_ptr to a thrown object would.
func (e *engine) exception(c invocation) (starlark.Value, error) {
	var object uint64
	if err := c.unpack("address", &object); err != nil {
		return nil, err
	}
	if err := e.prepare(); err != nil {
		return nil, err
	}
	return e.native(exception.At(e.in.Session.Program, e.env(), object))
}
