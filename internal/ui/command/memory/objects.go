package memory

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Class is a record of the command objects.
type Class struct {
	Type     string `json:"type"`
	Count    uint64 `json:"count"`
	Bytes    uint64 `json:"bytes"`
	Embedded uint64 `json:"embedded,omitempty"`
	Note     string `json:"note,omitempty"`
}

type classList []Class

// Census says which objects to count, and how to show them.
type Census struct {
	// Pattern is a regular expression, or a class's name. Type, if set, stands in for it.
	Pattern string
	Type    *ctype.Type
	// List shows each object, and Profile names a file to write instead.
	List    bool
	Profile string
	Limit   int // 0 for none
	Pause   bool
}

func runObjects(c *command.Call) error {
	flags := c.Flags("-list", "-limit=", "-pprof FILE", "-pause")
	census := Census{Pattern: c.Args, Profile: flags["-pprof"]}
	_, census.List = flags["-list"]
	_, census.Pause = flags["-pause"]
	if err := cmp.Or(checkFlagsComeFirst(c.Args), command.PositiveFlag(flags, "-limit", &census.Limit)); err != nil {
		return err
	}
	if _, profiling := flags["-pprof"]; profiling && (census.List || census.Profile == "") {
		return c.UsageError()
	}
	return Objects(c, census)
}

// Objects shows the live objects in the arenas of the call's threads.
func Objects(c *command.Call, census Census) error {
	limit := cmp.Or(census.Limit, math.MaxInt)
	pattern, err := regexp.Compile(census.Pattern)
	if err != nil {
		return fault.Syntax.Errorf("%w", err)
	}
	h, err := c.Session.Heap()
	if err != nil {
		return err
	}
	threads := chosenThreads(c)
	size, err := h.Size(threads)
	if err != nil {
		return err
	}
	return c.Scan(h, size, census.Pause, func(note string) error {
		classes, err := h.Classes(threads)
		if err != nil {
			return err
		}
		classes = slices.DeleteFunc(classes, func(class heap.Class) bool {
			if census.Type != nil {
				return !h.Is(class, census.Type)
			}
			// A class's own name may be no pattern that matches it, as with parentheses.
			return class.Name != census.Pattern && !pattern.MatchString(class.Name)
		})
		if census.List {
			objects, err := h.Objects(classes, threads)
			if err == nil {
				c.Show(objectList{classes, objects, limit, note})
			}
			return err
		}
		list := listClasses(classes[:min(limit, len(classes))], note)
		if census.Profile != "" {
			return c.WriteProfile(census.Profile, list.profile())
		}
		c.Show(list)
		return nil
	})
}

func listClasses(classes []heap.Class, note string) classList {
	list := make(classList, len(classes))
	for i, class := range classes {
		list[i] = Class{class.Name, class.Count, class.Bytes, class.Embedded, note}
		if class.MayBeFreed > 0 {
			list[i].Note = mayBeFreed
		}
	}
	return list
}

func (list classList) JSON(r *view.Records) { view.AddAll(r, list) }

func (list classList) Text(p *view.Page) {
	if len(list) == 0 {
		p.Linef("no live object matches; only classes with virtual functions and a symbol for their vtable are counted")
		return
	}
	var rows [][]view.Cell
	var bytes []uint64
	for _, class := range list {
		name := view.Cell{Text: cxxname.Short(class.Type)}
		if class.Note != "" {
			name = view.Cell{Text: fmt.Sprintf("%s (%s)", name.Text, class.Note), Style: view.Caveat}
		}
		rows, bytes = append(rows, append(view.Cells(fmt.Sprint(class.Count), view.Bytes(class.Bytes).String()), name)), append(bytes, class.Bytes)
	}
	p.TableWithBars([]string{"COUNT", "BYTES", "CLASS"}, rows, bytes)
}

func (list classList) profile() *view.Profile {
	profile := view.NewProfile("inuse_objects/count", "inuse_space/bytes")
	for _, class := range list {
		profile.Add([]view.Frame{{Function: class.Type}}, nil, int64(class.Count), int64(class.Bytes))
	}
	return profile
}

// objectList makes its records as it shows them, since there may be millions.
type objectList struct {
	classes []heap.Class
	objects [][]heap.Object
	limit   int
	note    string
}

// Object is a record of objects -list.
type Object struct {
	Type    string   `json:"type"`
	Address view.Hex `json:"address"`
	Note    string   `json:"note,omitempty"`
}

func (list objectList) records(yield func(Object) bool) {
	left := list.limit
	for i, class := range list.classes {
		for _, object := range list.objects[i] {
			record := Object{class.Name, view.Hex(object.Address), list.note}
			if object.MayBeFreed {
				record.Note = mayBeFreed
			}
			if left--; left < 0 || !yield(record) {
				return
			}
		}
	}
}

func (list objectList) JSON(r *view.Records) {
	for record := range list.records {
		r.Add(record)
	}
}

func (list objectList) Text(p *view.Page) {
	if len(list.classes) == 0 {
		classList(nil).Text(p)
	}
	var name, quoted string
	for record := range list.records {
		if record.Type != name {
			name, quoted = record.Type, cxxname.Quote(record.Type)
		}
		if record.Note == "" {
			p.Linef("(%s *) %v", quoted, record.Address)
		} else {
			p.Styledf(view.Caveat, "(%s *) %v (%s)", quoted, record.Address, record.Note)
		}
	}
}
