package printers

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxLength is more elements than any machine's memory holds.
const maxLength = 1 << 44

// A checker records the first error in printing one value. After that every step
// gives a harmless placeholder, so printers need no error checks of their own.
type checker struct {
	whole   value.Value
	unknown bool  // the layout is not one that the printer knows
	damage  error // the contents cannot be read, or contradict each other
	facade  bool  // see keepingMembers
}

// An object is the value being presented, or something reached from it.
type object struct {
	value.Value
	*checker
}

func newObject(v value.Value) object { return object{v, &checker{whole: v}} }

func (p *checker) ok() bool { return !p.unknown && p.damage == nil }

// unknownLayout marks the layout as unknown, and returns a placeholder.
func (p *checker) unknownLayout() object {
	p.unknown = p.damage == nil
	return object{value.FromBytes(p.whole.Env(), &ctype.Type{Kind: ctype.Void}, nil), p}
}

func (p *checker) fail(err error) {
	if p.ok() {
		p.damage = err
	}
}

// require records damage unless an invariant holds.
func (p *checker) require(holds bool, format string, args ...any) {
	if !holds {
		p.fail(p.damaged(format, args...))
	}
}

func (p *checker) damaged(format string, args ...any) error {
	return fault.Unreadable.Errorf("this %s is damaged or being changed: %w; `print -raw` shows its fields",
		templateOf(p.whole.Type), fmt.Errorf(format, args...))
}

// unconstructed reports whether zeros are to be expected, even where a valid object has none.
func (p *checker) unconstructed() bool { return p.whole.Note == value.NotConstructed }

// find returns the first of the named members that the object has.
func (o object) find(names ...string) (object, bool) {
	for _, name := range names {
		if !o.ok() || !value.IsRecord(o.Type) {
			break
		}
		member, err := o.Field(name)
		if errors.Is(err, fault.Interrupted) {
			o.fail(err)
		}
		if err != nil {
			continue
		}
		found := object{member, o.checker}
		// Before version 20, libc++ keeps a member as the first of a pair with its allocator.
		if templateOf(member.Type) == "std::__compressed_pair" {
			return found.base(0).field("__value_"), true
		}
		return found, true
	}
	return object{}, false
}

func (o object) has(name string) bool {
	_, found := o.find(name)
	return found
}

// field is find for a member that the layout must have.
func (o object) field(names ...string) object {
	if member, found := o.find(names...); found {
		return member
	}
	return o.unknownLayout()
}

// path follows a chain of members.
func (o object) path(names ...string) object {
	for _, name := range names {
		o = o.field(name)
	}
	return o
}

func (o object) definition() *ctype.Definition {
	if o.ok() {
		if def, err := o.Type.Definition(); err == nil {
			return def
		}
	}
	o.unknownLayout()
	return &ctype.Definition{}
}

func (o object) base(i int) object {
	if bases := o.definition().Bases; i < len(bases) && bases[i].Locate == nil {
		return o.as(bases[i].Type, bases[i].Offset)
	}
	return o.unknownLayout()
}

// argument returns a template argument of the object's class.
func (o object) argument(i int) ctype.Argument {
	if arguments := o.definition().Arguments; i < len(arguments) {
		return arguments[i]
	}
	return ctype.Argument{Type: o.unknownLayout().Type}
}

// nested returns a dummy object of a member type of the object's class.
func (o object) nested(name string) (object, bool) {
	if find := o.definition().Nested; find != nil {
		if t, ok := find(name); ok {
			return o.at(t, 0), true
		}
	}
	return object{}, false
}

// as returns the part at an offset, as an object of type t.
func (o object) as(t *ctype.Type, offset uint64) object { return object{o.Part(t, offset), o.checker} }

// at returns the object of type t at an address.
func (o object) at(t *ctype.Type, address uint64) object {
	return object{value.At(o.Env(), t, address), o.checker}
}

// number reads an integer or a pointer.
func (o object) number() uint64 {
	if !o.ok() || !value.IsInteger(o.Type) && o.Kind() != ctype.Pointer {
		o.unknownLayout()
		return 0
	}
	n, err := o.Uint()
	if err != nil {
		o.fail(err)
	}
	return n
}

// length reads a number of elements.
func (o object) length() int64 {
	n := o.number()
	o.require(n <= maxLength, "it claims %d elements", n)
	return int64(min(n, maxLength))
}

// pointee returns the type that the object, a plain pointer, points to.
func (o object) pointee() *ctype.Type {
	if o.Kind() != ctype.Pointer {
		return o.unknownLayout().Type
	}
	return o.Type.Underlying().Elem
}

// target returns what the object, a plain pointer, points to.
func (o object) target() object { return o.at(o.pointee(), o.number()) }

// address returns where the object is. One in registers has no links to follow.
func (o object) address() uint64 {
	address, inMemory := o.Address()
	if !inMemory {
		o.unknownLayout()
	}
	return address
}

func (o object) size() uint64 {
	size, err := o.Type.Sizeof()
	if err != nil {
		o.fail(err)
	}
	return size
}

// stride is the size of a C++ element, which is never zero.
func (o object) stride() uint64 { return max(o.size(), 1) }

// offsetOf returns the place of a member in the object.
func (o object) offsetOf(names ...string) uint64 { return o.field(names...).address() - o.address() }

// link reads the pointer at an address. It serves walks, which run after the printer has returned.
func (p *checker) link(address uint64) (uint64, error) {
	var word [8]byte
	env := p.whole.Env()
	if err := env.Memory.ReadMemory(address, word[:env.Arch.PointerSize]); err != nil {
		return 0, p.damaged("a link leads astray (%w)", err)
	}
	return binary.LittleEndian.Uint64(word[:]), nil
}

// same reports whether two links lead to one place. An object can be reached under several tags.
func (p *checker) same(a, b uint64) bool { return p.whole.Env().Arch.SameAddress(a, b) }

// maxParts bounds a search among an object's parts, which damaged debug information can make endless.
const maxParts = 1024

// ancestors lists the object and its bases that are defined and not virtual, nearest first.
func (o object) ancestors() []object {
	all := []object{o}
	for i := 0; i < min(len(all), maxParts); i++ {
		if def, err := all[i].Type.Definition(); err == nil {
			for _, base := range def.Bases {
				if base.Locate == nil {
					all = append(all, all[i].as(base.Type, base.Offset))
				}
			}
		}
	}
	return all
}

// ancestor returns the nearest of the object's ancestors that is an instance of a template.
func (o object) ancestor(template string) (object, bool) {
	for _, base := range o.ancestors() {
		if templateOf(base.Type) == template {
			return base, true
		}
	}
	return object{}, false
}
