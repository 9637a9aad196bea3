package render

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// Description is the layout of a type, as ptype shows it.
type Description struct {
	Type string `json:"type"`
	// Kind is struct, union or enum for a type with a body, and otherwise empty.
	Kind string `json:"kind,omitempty"`
	// Resolved is the type without its outer aliases and qualifiers, if it has any.
	Resolved    string       `json:"resolved,omitempty"`
	Size        uint64       `json:"size"`
	Members     []Slot       `json:"members,omitempty"`
	Enumerators []Enumerator `json:"enumerators,omitempty"`
	// Target describes the struct, union or enum that a pointer, reference or array leads to.
	Target *Description `json:"target,omitempty"`
}

// Slot is one line of a struct's layout.
type Slot struct {
	// Kind is field, base, virtual-base, static, tag, variant, hole or padding.
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	Type string `json:"type,omitempty"`
	// Offset is from the start of the outermost struct. A static or virtual base has none.
	Offset    *uint64 `json:"offset,omitempty"`
	Size      uint64  `json:"size"`
	BitOffset uint64  `json:"bit_offset,omitempty"`
	BitSize   uint64  `json:"bit_size,omitempty"` // of a bitfield, or of a hole that is not whole bytes
	Members   []Slot  `json:"members,omitempty"`  // of an anonymous struct or union, or a variant

	declaration string
}

// Enumerator is one named value of an enum.
type Enumerator struct {
	Name  string   `json:"name"`
	Value *big.Int `json:"value"`
}

// maxInlined bounds the nesting of anonymous members.
const maxInlined = 8

// Describe lays out a type.
func Describe(t *ctype.Type) (*Description, error) {
	size, err := t.Sizeof()
	if err != nil {
		return nil, err
	}
	u := t.Underlying()
	d := &Description{Type: t.String(), Kind: keyword(u), Size: size}
	if u != t {
		d.Resolved = u.String()
	}
	if d.Kind == "" {
		for u.Kind == ctype.Pointer || u.Kind == ctype.Reference || u.Kind == ctype.Array {
			u = u.Elem.Underlying()
		}
		if keyword(u) != "" {
			d.Target, _ = Describe(u) // a pointer to an incomplete type is complete itself
		}
		return d, nil
	}
	def, err := u.Definition()
	if err != nil {
		return nil, err
	}
	for _, e := range def.Enumerators {
		d.Enumerators = append(d.Enumerators, Enumerator{e.Name, big.NewInt(e.Value)})
	}
	for _, e := range def.Wide {
		d.Enumerators = append(d.Enumerators, Enumerator(e))
	}
	if u.Kind != ctype.Enum {
		d.Members = layout(u, def, 0, 0)
	}
	return d, nil
}

func keyword(t *ctype.Type) string {
	return map[ctype.Kind]string{ctype.Struct: "struct", ctype.Union: "union", ctype.Enum: "enum"}[t.Kind]
}

func newSlot(kind, name string, t *ctype.Type, offset *uint64) Slot {
	size, _ := t.Sizeof() // an incomplete type shows as size 0
	return Slot{Kind: kind, Name: name, Type: t.String(), Offset: offset, Size: size, declaration: t.Declare(name)}
}

func fieldSlot(kind string, f ctype.Field, start uint64, depth int) Slot {
	slot := newSlot(kind, f.Name, f.Type, new(start+f.Offset))
	slot.BitOffset, slot.BitSize = uint64(f.BitOffset), uint64(f.BitSize)
	if value.IsRecord(f.Type) && (f.Type.Name == "" || kind == "variant") && depth < maxInlined {
		if def, err := f.Type.Definition(); err == nil {
			slot.Members = layout(f.Type, def, *slot.Offset, depth+1)
			slot.declaration = strings.TrimSpace(keyword(f.Type.Underlying()) + " " + f.Name)
		}
	}
	if kind == "variant" {
		// A variant's gaps are where the tag and the other variants lie.
		slot.Members = slices.DeleteFunc(slot.Members, func(s Slot) bool { return s.Kind != "field" })
		slot.declaration = f.Name
	}
	return slot
}

func layout(t *ctype.Type, def *ctype.Definition, start uint64, depth int) []Slot {
	var placed, elsewhere []Slot
	for _, base := range def.Bases {
		if base.Locate == nil {
			placed = append(placed, newSlot("base", "", base.Type, new(start+base.Offset)))
		}
	}
	virtualBases := value.VirtualBases(t) // they fill the end of the object
	for _, base := range virtualBases {
		elsewhere = append(elsewhere, newSlot("virtual-base", "", base, nil))
	}
	for _, field := range def.Fields {
		placed = append(placed, fieldSlot("field", field, start, depth))
	}
	if variants := def.Variants; variants != nil {
		if variants.Tag != nil {
			placed = append(placed, fieldSlot("tag", *variants.Tag, start, depth))
		}
		for _, variant := range variants.Cases {
			placed = append(placed, fieldSlot("variant", variant.Field, start, depth))
		}
	}
	for _, static := range def.Statics {
		elsewhere = append(elsewhere, newSlot("static", static.Name, static.Type, nil))
	}
	slices.SortStableFunc(placed, func(a, b Slot) int { return cmp.Compare(a.firstBit(), b.firstBit()) })

	var slots []Slot
	end := 8 * start
	for _, slot := range placed {
		slots = append(appendGap(slots, "hole", end, slot.firstBit()), slot)
		end = max(end, slot.firstBit()+cmp.Or(slot.BitSize, 8*slot.Size))
	}
	if len(virtualBases) == 0 && len(placed) > 0 {
		slots = appendGap(slots, "padding", end, 8*(start+def.Size))
	}
	return append(slots, elsewhere...)
}

func (s Slot) firstBit() uint64 { return 8**s.Offset + s.BitOffset }

func appendGap(slots []Slot, kind string, fromBit, toBit uint64) []Slot {
	if fromBit >= toBit {
		return slots
	}
	gap := Slot{Kind: kind, Offset: new(fromBit / 8), BitOffset: fromBit % 8, Size: (toBit - fromBit) / 8}
	if fromBit%8 != 0 || toBit%8 != 0 {
		gap.BitSize = toBit - fromBit
	}
	return append(slots, gap)
}

// Text writes the description as a table of offsets, sizes and declarations.
func (d *Description) Text() string {
	title := d.Type
	if d.Resolved != "" {
		title += " = " + d.Resolved
	}
	if !strings.Contains(title, "{...}") {
		title = strings.TrimSpace(d.Kind + " " + title)
	}
	lines := []string{fmt.Sprintf("%s (size %d)", Escape(title), d.Size)}
	if len(d.Members) > 0 {
		lines = appendSlots(append(lines, "  OFFSET    SIZE  MEMBER"), d.Members, "")
	}
	for _, e := range d.Enumerators {
		lines = append(lines, fmt.Sprintf("  %s = %d", Escape(e.Name), e.Value))
	}
	if d.Target != nil {
		lines = append(lines, d.Target.Text())
	}
	return strings.Join(lines, "\n")
}

func appendSlots(lines []string, slots []Slot, indent string) []string {
	for _, s := range slots {
		offset, size, what := "", fmt.Sprint(s.Size), Escape(s.declaration)
		if s.Offset != nil {
			offset = fmt.Sprint(*s.Offset)
		}
		if s.BitSize != 0 {
			offset, size = fmt.Sprintf("%s:%d", offset, s.BitOffset), fmt.Sprintf(":%d", s.BitSize)
		}
		if s.Kind != "field" {
			what = strings.TrimSpace("(" + s.Kind + ") " + what)
		}
		lines = append(lines, fmt.Sprintf("%8s%8s  %s%s", offset, size, indent, what))
		lines = appendSlots(lines, s.Members, indent+"  ")
	}
	return lines
}
