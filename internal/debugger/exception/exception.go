// Package exception reads C++ exceptions as libstdc++ and libc++abi keep them. It goes by the
// Itanium ABI and the type information that every thrown object has, so it needs neither symbols nor DWARF.
package exception

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	wordSize = 8
	// maxMessage is the longest text that is copied. A longer one is shown as a pointer.
	maxMessage = 1 << 20
)

var exceptionType = &ctype.Type{Kind: ctype.Struct, Name: "exception"}

// reader reads the exceptions of one program. It keeps the first error, and gives zeros from then on.
type reader struct {
	program *program.Program
	env     *value.Env
	err     error
}

func (r *reader) number(addr, size uint64, signed bool) uint64 {
	if r.err != nil {
		return 0
	}
	var n uint64
	n, r.err = value.At(r.env, r.env.IntType(size, false), addr).Uint()
	if signed {
		return uint64(int64(n<<(64-8*size)) >> (64 - 8*size))
	}
	return n
}

func (r *reader) word(addr uint64) uint64 { return r.number(addr, wordSize, false) }
func (r *reader) int32(addr uint64) int   { return int(r.number(addr, 4, true)) }

func (r *reader) require(holds bool, format string, args ...any) {
	if !holds && r.err == nil {
		r.err = fault.Unreadable.Errorf(format, args...)
	}
}

// At returns the exception whose thrown object is at an address. It has the members "type",
// "what" for a std::exception, "value" if no message is known, and "nested" if it holds another.
func At(p *program.Program, env *value.Env, object uint64) value.Value {
	return value.FromView(env, exceptionType, View(p, env, object))
}

// View is At as a printer needs it.
func View(p *program.Program, env *value.Env, object uint64) value.View {
	switch {
	case env.Arch.PointerSize != wordSize:
		return value.Damaged{Err: fault.Unsupported.Errorf("tlv cannot read the exceptions of a %s target", env.Arch.Name)}
	case object == 0:
		return value.Wrapper{Empty: "null"}
	}
	r := &reader{program: p, env: env}
	object = r.primary(object)
	info := r.word(object - typeBefore)
	mangled := r.mangledName(info)
	if r.err != nil {
		return value.Damaged{Err: r.err}
	}
	var record value.Record
	add := func(name string, v value.Value) {
		record.Fields = append(record.Fields, value.Member{Name: name, Value: v})
	}
	add("type", r.text(typeName(mangled)))
	bases := r.bases(info, object)
	var explained bool
	if parts := bases["St9exception"]; len(parts) > 0 || r.err != nil {
		what, err := r.what(parts)
		if err != nil {
			what = value.Unavailable(env, ctype.PointerTo(env.CharType(), wordSize), err)
		}
		add("what", what)
		explained = err == nil
	}
	if !explained {
		if thrown, ok := r.thrown(mangled, object); ok {
			add("value", thrown)
		}
	}
	if parts := bases["St16nested_exception"]; len(parts) == 1 {
		// As a pointer it is read only when it is shown, so a cycle ends at the limit of depth.
		add("nested", value.At(env, PointerType(), parts[0]+wordSize))
	}
	return record
}

// PointerName names the class that holds an exception.
const PointerName = "std::exception_ptr"

// PointerType stands in for that class where debug information has no such name. Its printer needs no members.
func PointerType() *ctype.Type {
	noMembers := func() (*ctype.Definition, error) { return &ctype.Definition{Size: wordSize}, nil }
	return &ctype.Type{Kind: ctype.Struct, Name: PointerName, Size: wordSize, Define: noMembers}
}

func (r *reader) text(s string) value.Value {
	return value.FromView(r.env, ctype.ArrayOf(r.env.CharType(), int64(len(s))+1), value.TextOf(s))
}

// image implements disasm.Image.
type image struct {
	backend.Memory
	backend.CLibrary
}

// what returns the result of what(), given the object's parts that are a std::exception.
func (r *reader) what(parts []uint64) (value.Value, error) {
	const slot = 2 * wordSize // after the two destructors
	if r.err != nil {
		return value.Value{}, r.err
	}
	if len(parts) > 1 {
		return value.Value{}, fault.Ambiguous.Errorf("the class derives from std::exception %d times, so it has no one what()", len(parts))
	}
	function := r.word(r.word(parts[0]) + slot)
	if r.err != nil {
		return value.Value{}, r.err
	}
	message, err := disasm.Getter(r.env.Arch, image{r.env.Memory, r.program.Target.CLibrary}, function, parts[0])
	if err != nil {
		return value.Value{}, fault.CodeOf(err).Errorf("the result of what() is not known: %w", err)
	}
	return r.cString(message)
}

func (r *reader) cString(addr uint64) (value.Value, error) {
	pointer := value.PointerTo(r.env, r.env.CharType(), addr)
	if addr == 0 {
		return pointer, nil
	}
	data, more, err := pointer.CString(maxMessage)
	if more {
		return pointer, nil
	}
	return r.text(string(data)), err
}

// thrown returns the thrown object itself, if its type is a common one or debug information describes it.
func (r *reader) thrown(mangled string, object uint64) (value.Value, bool) {
	env := r.env
	if t := builtInType(env, mangled); t != nil {
		return value.At(env, t, object), true
	}
	characters := func(addr, length uint64) (value.Value, bool) {
		text := value.TextFrom(value.At(env, env.CharType(), addr), int64(length))
		return value.FromView(env, ctype.ArrayOf(env.CharType(), text.Len), text), r.err == nil && text.Len >= 0
	}
	switch mangled {
	case "PKc", "Pc":
		text, err := r.cString(r.word(object))
		return text, err == nil && r.err == nil
	case "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE":
		return characters(r.word(object), r.word(object+wordSize))
	case "NSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE":
		if first := r.number(object, 1, false); first&1 == 0 { // a short one
			return characters(object+1, first>>1)
		}
		return characters(r.word(object+2*wordSize), r.word(object+wordSize))
	}
	if strings.HasPrefix(mangled, "P") {
		return value.At(env, ctype.PointerTo(&ctype.Type{}, wordSize), object), true
	}
	if env.LookupType == nil {
		return value.Value{}, false
	}
	t, err := env.LookupType(typeName(mangled))
	return value.At(env, t, object), err == nil
}

func builtInType(env *value.Env, mangled string) *ctype.Type {
	switch mangled {
	case "b":
		return value.BoolType()
	case "c":
		return env.CharType()
	case "f":
		return value.FloatType(4)
	case "d":
		return value.FloatType(8)
	case "e":
		return value.FloatType(16)
	}
	sizes := map[string]uint64{"a": 1, "h": 1, "s": 2, "t": 2, "i": 4, "j": 4, "l": 8, "m": 8, "x": 8, "y": 8, "n": 16, "o": 16}
	if size, ok := sizes[mangled]; ok {
		return env.IntType(size, strings.ContainsAny(mangled, "asilxn"))
	}
	return nil
}
