package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Location is a place in the target, as locate and find give it.
type Location struct {
	Address *view.Hex `json:"address,omitempty"`
	// Kind is also the Region, except in code and in the TLS outside variables. There Region has
	// always been a description, which scripts may depend on.
	Kind     heap.Kind               `json:"kind"`
	Region   string                  `json:"region"`
	Thread   int                     `json:"thread,omitempty"`
	Labels   map[string]*render.Node `json:"labels,omitempty"`
	Module   string                  `json:"module,omitempty"`
	Function string                  `json:"function,omitempty"`
	Frame    *int                    `json:"frame,omitempty"`
	Variable string                  `json:"variable,omitempty"`
	Field    string                  `json:"field,omitempty"` // such as ".pools[3].size"
	Offset   uint64                  `json:"offset"`          // into the heap block, or else the innermost thing that the record names
	Register string                  `json:"register,omitempty"`

	Allocator string    `json:"allocator,omitempty"`
	Arena     string    `json:"arena,omitempty"`
	Object    *block    `json:"object,omitempty"`
	Mapping   *mapping  `json:"mapping,omitempty"`
	Value     *view.Hex `json:"value,omitempty"` // that find matched
	Note      string    `json:"note,omitempty"`

	what, owner string
}

type block struct {
	Address view.Hex `json:"address"`
	Size    uint64   `json:"size"`
	Live    *bool    `json:"live,omitempty"`
	Type    string   `json:"type,omitempty"`
}

type mapping struct {
	Start       view.Hex `json:"start"`
	End         view.Hex `json:"end"`
	Permissions string   `json:"permissions"`
	Path        string   `json:"path,omitempty"`
}

const worthAnnouncing = 8 << 20

// The notes of this package's records.
const (
	mayBeFreed  = "may-be-freed"
	unusedStack = "below-stack-pointer"
)

func runLocate(c *command.Call) error {
	_, pause := c.Flags("-pause")["-pause"]
	return c.EachAddress(func(_ *session.Scope, address uint64) error { return Locate(c, address, pause) })
}

// Locate shows what an address is.
func Locate(c *command.Call, address uint64, pause bool) error {
	// Variables need no list of mappings, which would lengthen the pause.
	place, err := heap.LocateVariable(c.Session.Program, c.Session.Threads(), address)
	if err == nil {
		c.Show(locationOf(c, address, place, ""))
	}
	if !errors.Is(err, fault.NoSymbol) || c.Session.Target.Space == nil {
		return err
	}
	h, err := c.Session.Heap()
	if err != nil {
		return err
	}
	size := h.SizeToLocate(address)
	if size < worthAnnouncing {
		size = 0
	}
	return c.Scan(h, size, pause, func(note string) error {
		place, err := h.Locate(address)
		if err == nil {
			c.Show(locationOf(c, address, place, note))
		}
		return err
	})
}

func locationOf(c *command.Call, address uint64, place heap.Place, note string) *Location {
	l := &Location{
		Address: new(view.Hex(address)), Kind: place.Kind, Region: cmp.Or(place.Region, string(place.Kind)),
		Thread: place.Thread, Offset: place.Offset, what: place.Region,
	}
	l.setOwner(c)
	if place.Module != nil {
		l.Module = place.Module.Label
	}
	switch {
	case place.Variable != nil:
		l.Variable = c.Session.SpellingOf(place.Variable)
		if t := place.Variable.Type; t != nil {
			l.Field, l.Offset = value.PathAt(t, place.Offset)
		}
		l.what = l.Variable + l.Field
	case place.Region != "":
		l.Function = place.Function
	case place.Kind == heap.InStack:
		l.describeStack(c, c.Session.Target.Arch().Untagged(address), place)
	case place.Kind == heap.InHeap:
		l.describeBlock(place)
	case place.Kind != heap.InRegister:
		l.describeMapping(place)
	}
	l.Note = cmp.Or(l.Note, note)
	return l
}

func (l *Location) setOwner(c *command.Call) {
	thread, err := c.Session.FindThread(l.Thread)
	if err != nil {
		return
	}
	row, names := view.RowOf(c.Session.In(thread)), c.Session.LabelNames()
	l.Labels, l.owner = row.LabelMap(names), view.DescribeThread(thread)
	for i, label := range row.Labels {
		if label != nil {
			l.owner += fmt.Sprintf(", %s=%s", names[i], label.Text())
		}
	}
}

func (l *Location) describeStack(c *command.Call, address uint64, place heap.Place) {
	l.what = "in the stack"
	if place.Unused {
		l.what, l.Note = "in the unused part of the stack", unusedStack
	}
	if len(place.Frames) == 0 {
		return
	}
	l.Frame, l.Function = &place.Frame, place.Frames[len(place.Frames)-1].Function
	l.findLocal(c, address, place)
	frame := fmt.Sprintf("in frame %d, %s, on the stack", *l.Frame, cmp.Or(l.Function, "??"))
	l.what = strings.TrimSpace(l.Variable + l.Field + " " + frame)
}

func (l *Location) findLocal(c *command.Call, address uint64, place heap.Place) {
	thread, _ := c.Session.FindThread(place.Thread) // it has frames
	scope := c.Session.In(thread)
	for i, frame := range place.Frames {
		args, locals, _ := scope.VariablesOf(&frame) // those found will do
		for _, local := range slices.Concat(args, locals) {
			start, inMemory := local.Value.Address()
			size, err := local.Value.Type.Sizeof()
			if offset := address - c.Session.Target.Arch().Untagged(start); inMemory && err == nil && offset < size {
				l.Frame, l.Function, l.Variable = new(place.Frame-(len(place.Frames)-1-i)), frame.Function, local.Name
				l.Field, l.Offset = value.PathAt(local.Value.Type, offset)
				return
			}
		}
	}
}

func (l *Location) describeBlock(place heap.Place) {
	b := place.Block
	l.Allocator, l.Arena = b.Arena.Allocator, b.Arena.Name
	where := fmt.Sprintf("(%s, %s)", l.Allocator, l.Arena)
	switch b.State {
	case heap.Overhead:
		l.what = "in the allocator's own records " + where
		return
	case heap.Unwalked:
		l.what, l.Note = "in a part of the heap that cannot be walked "+where, mayBeFreed
		return
	}
	l.Object = &block{Address: view.Hex(b.Address()), Size: b.End() - b.Address(), Type: place.Class}
	state := map[heap.State]string{heap.Live: "live ", heap.Free: "free "}[b.State]
	if b.State == heap.Unknown {
		l.Note = mayBeFreed
	} else {
		l.Object.Live = new(b.State == heap.Live)
	}
	l.what = fmt.Sprintf("a %s%s of %d bytes at %v %s", state, cmp.Or(place.Class, "block"), l.Object.Size, l.Object.Address, where)
	if place.InHeader {
		l.what = "in the header of " + l.what
	}
	l.Field = place.Field
	if l.Field != "" {
		l.what += ", in its member " + strings.TrimPrefix(l.Field, ".")
	}
}

func (l *Location) describeMapping(place heap.Place) {
	m := place.Mapping
	if m.End != 0 {
		l.Mapping = &mapping{view.Hex(m.Start), view.Hex(m.End), m.Permissions(), m.Path}
	}
	if place.Kind == heap.InModule {
		l.what = "the image, outside any symbol,"
		return
	}
	l.what = fmt.Sprintf("%s, mapped %s at %v-%v", cmp.Or(m.Path, "anonymous memory"), l.Mapping.Permissions, l.Mapping.Start, l.Mapping.End)
	if place.MayBeHeap {
		l.Note = mayBeFreed
	}
}

// JSON implements view.Result.
func (l *Location) JSON(r *view.Records) { r.Add(l) }

// Text implements view.Result.
func (l *Location) Text(p *view.Page) { p.Styledf(l.style(), "%v is %s", *l.Address, l.description()) }

func (l *Location) style() view.Style {
	if l.Note == unusedStack || l.Object != nil && l.Object.Live != nil && !*l.Object.Live {
		return view.Faint
	}
	return view.Plain
}

func (l *Location) description() string {
	text := l.what
	if l.Offset != 0 {
		text = fmt.Sprintf("%d bytes into %s", l.Offset, text)
	}
	if l.Module != "" {
		text += " in " + l.Module
	}
	if l.owner != "" {
		text += ", of " + l.owner
	}
	if l.Note != "" && l.Note != unusedStack {
		text += " (" + l.Note + ")"
	}
	return text
}
