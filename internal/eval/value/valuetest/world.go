// Package valuetest is a small target for tests: types built in Go, over a slice of bytes.
package valuetest

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine"
)

// The range of addresses that a World maps.
const (
	Start = 0x1000
	End   = 0x9000
)

// World is a target's memory and names. It can serve as an expression's scope.
type World struct {
	Values map[string]value.Value
	Types  map[string]*ctype.Type
	// Reads counts calls of ReadMemory, and TypeLookups lists the calls of Type.
	Reads       int
	TypeLookups []string

	env     *value.Env
	memory  [End - Start]byte
	next    uint64
	vtables map[uint64]*ctype.Type
}

// New returns an empty world.
func New(a *machine.Arch) *World {
	w := &World{Values: map[string]value.Value{}, Types: map[string]*ctype.Type{}, next: Start, vtables: map[uint64]*ctype.Type{}}
	w.env = &value.Env{
		Memory: w, Writer: w, Arch: a, Printers: []value.Printer{present},
		Classes:   w.classes,
		Static:    func(class *ctype.Type, name string) (value.Value, error) { return w.Name(class.Name + "::" + name) },
		Symbolize: func(addr uint64) string { return map[uint64]string{0x400: "main"}[addr] },
	}
	return w
}

func (w *World) classes(vtable uint64) ([]value.Class, error) {
	if class := w.vtables[vtable]; class != nil {
		return []value.Class{{Name: class.Name, Type: class}}, nil
	}
	return nil, nil
}

func (w *World) bytes(addr uint64, size int) ([]byte, error) {
	if addr < Start || addr > End || uint64(size) > End-addr {
		return nil, fault.Unreadable.Errorf("%#x is not mapped", addr)
	}
	return w.memory[addr-Start:][:size], nil
}

// ReadMemory implements backend.Memory.
func (w *World) ReadMemory(addr uint64, buf []byte) error {
	w.Reads++
	data, err := w.bytes(addr, len(buf))
	copy(buf, data)
	return err
}

// WriteMemory implements backend.MemoryWriter.
func (w *World) WriteMemory(addr uint64, buf []byte) error {
	data, err := w.bytes(addr, len(buf))
	copy(data, buf)
	return err
}

// Env returns the world as values see it.
func (w *World) Env() *value.Env { return w.env }

// Name finds a variable.
func (w *World) Name(name string) (value.Value, error) {
	if v, ok := w.Values[strings.ReplaceAll(name, "'", "")]; ok {
		return v, nil
	}
	return value.Value{}, fault.NoSymbol.Errorf("no variable %s", name)
}

// Type finds a type.
func (w *World) Type(name string) (*ctype.Type, error) {
	w.TypeLookups = append(w.TypeLookups, name)
	if t, ok := w.Types[name]; ok {
		return t, nil
	}
	return nil, fault.NoSymbol.Errorf("no type %s", name)
}

// Dollar finds a $variable.
func (w *World) Dollar(name string) (value.Value, error) { return w.Name("$" + name) }

// Call knows no function.
func (w *World) Call(string, []value.Value) (value.Value, bool, error) {
	return value.Value{}, false, nil
}

// SetDollar sets a $variable.
func (w *World) SetDollar(name string, v value.Value, _ bool) error {
	w.Values["$"+name] = v
	return nil
}

// Alloc stores data at the next multiple of 16, and returns its address.
func (w *World) Alloc(data ...[]byte) uint64 {
	addr := w.next
	for _, part := range data {
		w.next += uint64(copy(w.memory[w.next-Start:], part))
	}
	w.next = (w.next + 15) &^ 15
	return addr
}

// Var defines a variable, and returns its address.
func (w *World) Var(name string, t *ctype.Type, data ...[]byte) uint64 {
	addr := w.Alloc(data...)
	w.Values[name] = value.At(w.env, t, addr)
	return addr
}

// Struct defines a class.
func (w *World) Struct(name string, def ctype.Definition) *ctype.Type {
	t := &ctype.Type{Kind: ctype.Struct, Name: name, Size: def.Size, Define: func() (*ctype.Definition, error) { return &def, nil }}
	w.Types[name] = t
	return t
}

// Ints encodes numbers of size bytes each.
func Ints[T int | uint64](size int, numbers ...T) []byte {
	var data []byte
	for _, n := range numbers {
		for i := range size {
			data = append(data, byte(n>>(8*i)))
		}
	}
	return data
}

// Repeats implements expr.Scope. A World has one thread.
func (w *World) Repeats() bool { return false }
