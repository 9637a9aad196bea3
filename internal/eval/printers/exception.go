package printers

import "github.com/tlv/tlv/internal/eval/value"

// exceptionPointer presents a std::exception_ptr as its exception. In both libraries it is
// just the address of the thrown object, and compilers often leave the class undescribed.
func exceptionPointer(o object) value.View {
	env := o.Env()
	if env.Exception == nil {
		return nil
	}
	return env.Exception(env, o.as(env.SizeType(), 0).number())
}
