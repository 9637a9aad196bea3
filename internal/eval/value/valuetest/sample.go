package valuetest

import (
	"math"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine"
)

// Sample returns an x86-64 world with one variable of every interesting shape.
func Sample() *World {
	w := New(machine.AMD64)
	w.addPlainData()
	w.addClasses()
	w.addContainers()
	return w
}

func pointerTo(t *ctype.Type) *ctype.Type { return ctype.PointerTo(t, 8) }

func field(name string, t *ctype.Type, offset uint64) ctype.Field {
	return ctype.Field{Name: name, Type: t, Offset: offset}
}

func (w *World) record(name string, size uint64, fields ...ctype.Field) *ctype.Type {
	return w.Struct(name, ctype.Definition{Size: size, Fields: fields})
}

func (w *World) enum(name string, enumerators ...ctype.Enumerator) *ctype.Type {
	t := w.Struct(name, ctype.Definition{Size: 4, Enumerators: enumerators})
	t.Kind = ctype.Enum
	return t
}

func (w *World) addPlainData() {
	i32, u32, char := w.env.IntType(4, true), w.env.IntType(4, false), w.env.CharType()
	kk := w.Struct("kk", ctype.Definition{
		Size: 12, Fields: []ctype.Field{field("x", i32, 0), field("y", i32, 4), field("z", i32, 8)},
		Statics: []ctype.Static{{Name: "limit", Type: i32, Const: Ints(4, 64)}, {Name: "count", Type: i32}},
	})
	v1 := w.Var("a::v1", kk, Ints(4, 1, 2, 3))                                // at 0x1000
	array := w.Var("arr", ctype.ArrayOf(i32, 6), Ints(4, 0, 1, 4, 9, 16, 25)) // at 0x1010
	w.Var("text", pointerTo(char), Ints(8, w.Alloc([]byte("hello\x00"))))     // to 0x1030
	w.Var("p", pointerTo(kk), Ints(8, v1))
	w.Var("ip", pointerTo(i32), Ints(8, array))
	w.Var("ref", &ctype.Type{Kind: ctype.Reference, Size: 8, Elem: kk}, Ints(8, v1))
	w.Var("null", pointerTo(kk), Ints(8, 0))
	w.Var("no_text", pointerTo(char), Ints(8, 0))
	w.Var("callback", pointerTo(&ctype.Type{Kind: ctype.Function, Elem: i32}), Ints(8, 0x400))
	w.Var("label", ctype.ArrayOf(char, 8), []byte("abc\x00junk"))
	for name, n := range map[string]int{"a": 7, "b": 2, "c": 3, "kk::count": 5, "Pool<int>::used": 11, "size_v<kk>": 12} {
		w.Var(name, i32, Ints(4, n))
	}
	w.Var("bits", w.record("Bits", 8,
		ctype.Field{Name: "low", Type: u32, BitSize: 3},
		ctype.Field{Name: "wide", Type: i32, BitOffset: 3, BitSize: 9},
		field("tail", w.env.IntType(2, true), 4)), Ints(4, 0xff5, 6))

	state := w.enum("State", []ctype.Enumerator{{Name: "Idle"}, {Name: "Busy", Value: 1}, {Name: "Done", Value: 2}, {Name: "Lost", Value: 3}, {Name: "Gone", Value: 4}}...)
	w.Var("state", state, Ints(4, 1))
	w.Values["Busy"] = value.FromInt(w.env, state, 1)
	w.Var("mode", w.enum("Mode", []ctype.Enumerator{{Name: "Read", Value: 1}, {Name: "Write", Value: 2}, {Name: "Sync", Value: 8}}...), Ints(4, 9))

	w.Values["cold"] = value.At(w.env, kk, v1)
	w.Values["cold_p"] = w.Values["p"]
	w.Var("bare", w.env.IntType(8, true), Ints(8, math.Float64bits(2.5)))
	for name, note := range map[string]string{"cold": value.NotConstructed, "cold_p": value.NotConstructed, "bare": value.NoDebugInfo} {
		v := w.Values[name]
		v.Note = note
		w.Values[name] = v
	}
	w.Values["half"] = value.FromPieces(w.env, kk, Ints(4, 1, 0), Ints(4, 0, -1))
	w.Values["absent"] = value.Unavailable(w.env, kk, fault.NotAllocated.Errorf("this thread has no copy"))
}

// addClasses lays out a diamond: Both derives from Left and Right, which share Root.
func (w *World) addClasses() {
	i64 := w.env.IntType(8, true)
	vptr := ctype.Field{Name: "_vptr", Type: pointerTo(i64), Artificial: true}
	// dup, deref, lit24, minus, deref, plus: the base's offset is three words before the vtable.
	root := ctype.Base{Type: w.record("Root", 8, field("shared", i64, 0)), Locate: []byte{0x12, 0x06, 0x48, 0x1c, 0x06, 0x22}}
	side := func(name, own string) *ctype.Type {
		return w.Struct(name, ctype.Definition{
			Size: 32, Polymorphic: true, Bases: []ctype.Base{root},
			Fields: []ctype.Field{vptr, field("id", i64, 8), field(own, i64, 16)},
		})
	}
	left, right := side("Left", "l"), side("Right", "r")
	union := w.record("", 8, field("count", i64, 0), field("flag", value.BoolType(), 0))
	union.Kind = ctype.Union
	both := w.Struct("Both", ctype.Definition{
		Size: 64, Bases: []ctype.Base{{Type: left}, {Type: right, Offset: 24}}, Fields: []ctype.Field{field("", union, 48)},
	})
	leftTable, rightTable := w.Alloc(Ints(8, 56, 0, 0))+24, w.Alloc(Ints(8, 32, -24, 0))+24
	w.vtables[leftTable], w.vtables[rightTable] = both, both
	object := w.Var("both", both, Ints(8, leftTable, 1, 10, rightTable, 2, 20, 1, 99))
	w.Var("right", pointerTo(right), Ints(8, object+24))
	w.Var("child", w.Struct("Child", ctype.Definition{
		Size: 16, Bases: []ctype.Base{{Type: w.Types["kk"]}}, Fields: []ctype.Field{field("w", w.env.IntType(4, true), 12)},
	}), Ints(4, 5, 6, 7, 8))
}

func (w *World) addContainers() {
	i32, i64, kk := w.env.IntType(4, true), w.env.IntType(8, true), w.Types["kk"]
	span := func(name string, element *ctype.Type) *ctype.Type {
		return w.record(name, 16, field("data", pointerTo(element), 0), field("n", i64, 8))
	}
	text := func(s string) []byte { return Ints(8, w.Alloc([]byte(s)), uint64(len(s))) }
	str := span("string", w.env.CharType())
	w.Var("s", str, text("héllo"))
	w.Var("vec", span("vector<int>", i32), Ints[uint64](8, Start+0x10, 6))
	w.Var("list", span("list<int>", i32), Ints[uint64](8, Start+0x10, 4))
	pair := w.record("pair", 24, field("first", str, 0), field("second", i64, 16))
	w.Var("ages", span("map<string, long>", pair), Ints(8, w.Alloc(text("ann"), Ints(8, 31), text("bo"), Ints(8, 42)), 2))
	w.Var("twice", w.Types["map<string, long>"], Ints(8, w.Alloc(text("k"), Ints(8, 1), text("k"), Ints(8, 2)), 2))
	optional := func(t *ctype.Type) *ctype.Type {
		return w.record("optional<"+t.Name+">", 16, field("engaged", value.BoolType(), 0), field("held", t, 4))
	}
	w.Var("some", optional(i32), Ints(4, 1, 5, 0, 0))
	w.Var("none", optional(kk), Ints(4, 0, 0, 0, 0))
	w.Var("some_kk", optional(kk), Ints(4, 1, 7, 8, 9))
	w.Var("owner", w.record("unique_ptr<kk>", 8, field("data", pointerTo(kk), 0)), Ints[uint64](8, Start))
	tuple := w.record("tuple", 8, field("__0", i32, 0), field("__1", i32, 4))
	w.Var("t", tuple, Ints(4, 3, 4))
	event := w.Struct("Event", ctype.Definition{Size: 12, Variants: &ctype.Variants{
		Tag: new(field("", i32, 8)),
		Cases: []ctype.Variant{
			{Field: field("Quit", w.record("Quit", 0), 0), Tag: math.MaxUint64},
			{Field: field("Move", tuple, 0), Default: true},
		},
	}})
	w.Var("quit", event, Ints(4, 0, 0, -1))
	w.Var("move", event, Ints(4, 3, 4, 1))
}

// present is the printer for the sample's containers.
func present(v value.Value) (value.View, bool) {
	family, _, _ := strings.Cut(v.Type.Underlying().Name, "<")
	switch family {
	case "string", "vector", "list", "map":
		return presentSpan(v, family)
	case "unique_ptr":
		data, err := v.Field("data")
		return value.SmartPointer{Pointer: data}, err == nil
	case "optional":
		engaged, err := v.Part(value.BoolType(), 0).Truth()
		if !engaged {
			return value.Wrapper{Empty: "nullopt"}, err == nil
		}
		held, err := v.Field("held")
		return value.Wrapper{Held: held}, err == nil
	case "Event":
		variants, err := v.Members()
		if err != nil {
			return nil, false
		}
		fields, err := variants[0].Value.Members()
		for i := range fields {
			fields[i].Name = strings.TrimPrefix(fields[i].Name, "__")
		}
		return value.Record{Variant: variants[0].Name, Fields: fields}, err == nil
	default:
		return nil, false
	}
}

func presentSpan(v value.Value, family string) (value.View, bool) {
	members, err := v.Members()
	if err != nil {
		return nil, false
	}
	first, errFirst := members[0].Value.Deref()
	length, errLength := members[1].Value.Int()
	if errFirst != nil || errLength != nil {
		return nil, false
	}
	sequence := value.SequenceFrom(first, length)
	switch family {
	case "string":
		return value.TextFrom(first, length), true
	case "list":
		return value.Sequence{Len: ctype.UnknownLen, All: sequence.All}, true
	case "map":
		return value.Map{Len: length, All: func(yield func(value.Entry, error) bool) {
			for pair, err := range sequence.All {
				halves, _ := pair.Members() // a pair is defined above
				if !yield(value.Entry{Key: halves[0].Value, Value: halves[1].Value}, err) {
					return
				}
			}
		}}, true
	default:
		return sequence, true
	}
}
