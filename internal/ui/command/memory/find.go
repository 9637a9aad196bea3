package memory

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// DefaultMatches is where a search stops, unless it is given a limit.
const DefaultMatches = 100_000

func runFind(c *command.Call) error {
	flags := c.Flags("-string", "-range=", "-object", "-width=", "-limit=", "-pause")
	search := heap.Search{Width: 8, Limit: DefaultMatches}
	if err := cmp.Or(command.PositiveFlag(flags, "-width", &search.Width), command.PositiveFlag(flags, "-limit", &search.Limit)); err != nil {
		return err
	}
	_, isText := flags["-string"]
	_, wholeObject := flags["-object"]
	_, pause := flags["-pause"]
	if c.Args == "" || isText && wholeObject || (isText || wholeObject) && flags["-range"] != "" {
		return c.UsageError()
	}
	var err error
	if isText {
		search.Text, err = textToFind(c.Args)
	} else {
		err = setRange(c, &search, flags["-range"])
	}
	if err != nil {
		return err
	}
	return Find(c, search, wholeObject, pause)
}

// Find shows the matches in the memory of the call's threads. With wholeObject, it
// searches for any address in the heap block around search.Low.
func Find(c *command.Call, search heap.Search, wholeObject, pause bool) error {
	h, err := c.Session.Heap()
	if err != nil {
		return err
	}
	search.Threads = chosenThreads(c)
	size, err := h.Size(search.Threads)
	if err != nil {
		return err
	}
	return c.Scan(h, size, pause, func(note string) error {
		if wholeObject {
			if err := widenToBlock(h, &search); err != nil {
				return err
			}
		}
		return showMatches(c, h, search, note)
	})
}

func textToFind(args string) ([]byte, error) {
	if args[0] != '"' {
		return []byte(args), nil
	}
	text, err := strconv.Unquote(args)
	if err != nil {
		return nil, fault.Syntax.Errorf(`%s is not one quoted string; write a quote inside it as \"`, args)
	}
	return []byte(text), nil
}

// setRange evaluates the arguments in the chosen thread, or in the selected one if several are chosen.
func setRange(c *command.Call, search *heap.Search, length string) (err error) {
	if err := checkFlagsComeFirst(c.Args); err != nil {
		return err
	}
	thread := c.Session.Selected()
	if len(c.Threads) == 1 {
		thread = c.Threads[0]
	}
	scope := c.Scope(thread)
	low, high, isRange := strings.Cut(c.Args, "..")
	if search.Low, err = bitsOf(scope, low, search.Width); err != nil {
		return err
	}
	end := search.Low + 1
	switch {
	case isRange && length != "":
		return c.UsageError()
	case isRange:
		end, err = bitsOf(scope, high, 8)
	case length != "":
		end, err = bitsOf(scope, length, 8)
		end += search.Low
	}
	search.High = end - 1
	if err == nil && (isRange || length != "") && end <= search.Low {
		return fault.Syntax.Errorf("the range is empty")
	}
	return err
}

// bitsOf returns a number as memory holds it, or the address that any other value stands for.
func bitsOf(scope *session.Scope, text string, width int) (uint64, error) {
	v, err := scope.Eval(text)
	if err != nil {
		return 0, err
	}
	if plain, err := expr.Plain(v); err == nil && !value.IsRecord(plain.Type) {
		v = plain
	}
	switch {
	case v.Kind() == ctype.Float:
		x, err := v.Float()
		if width == 4 {
			return uint64(math.Float32bits(float32(x))), err
		}
		return math.Float64bits(x), err
	case value.IsInteger(v.Type):
		n, err := v.Big()
		if err == nil && n.Sign() < 0 && n.IsInt64() && n.Int64()>>(8*min(width, 8)-1) == -1 {
			return uint64(n.Int64()) & (^uint64(0) >> (64 - 8*min(width, 8))), nil
		}
		if err == nil && !n.IsUint64() {
			err = fault.Syntax.Errorf("%v does not fit in %d bytes", n, width)
		}
		if err != nil {
			return 0, err
		}
		return n.Uint64(), nil
	case strings.HasPrefix(strings.TrimSpace(text), `"`):
		return 0, fault.Syntax.Errorf("to search for text, write find -string %s", text)
	}
	return command.AddressOf(v)
}

func widenToBlock(h *heap.Heap, search *heap.Search) error {
	b, err := h.BlockAt(h.Target.Arch().Untagged(search.Low))
	if err == nil && (b.Arena == nil || b.State == heap.Unwalked || b.State == heap.Overhead) {
		err = fault.NoSymbol.Errorf("%#x is in no heap block that tlv knows; give the object's size with -range=N", search.Low)
	}
	search.Low, search.High = b.Address(), b.End()-1
	return err
}

func showMatches(c *command.Call, h *heap.Heap, search heap.Search, note string) error {
	matches, more, err := h.Find(search)
	if err != nil {
		return err
	}
	result := matchList{withValues: search.Low != search.High}
	for _, match := range matches {
		place, err := h.PlaceOf(match)
		if err := cmp.Or(c.Context.Err(), err); err != nil {
			return err
		}
		l := locationOf(c, match.Address, place, note)
		if match.Register != "" {
			l.Address, l.Register, l.what = nil, match.Register, "a register"
		}
		if search.Text == nil {
			l.Value = new(view.Hex(match.Value))
		}
		result.places = append(result.places, l)
	}
	c.Show(result)
	if more {
		c.WarnAfterPause(fmt.Sprintf("there are more than %d matches; -limit=N shows more", search.Limit))
	}
	return nil
}

type matchList struct {
	places     []*Location
	withValues bool
}

func (m matchList) JSON(r *view.Records) { view.AddAll(r, m.places) }

// Text writes lines and no table, so that a terminal does not cut the descriptions.
func (m matchList) Text(p *view.Page) {
	if len(m.places) == 0 {
		p.Linef("not found")
	}
	for _, l := range m.places {
		where := "$" + l.Register
		if l.Address != nil {
			where = l.Address.String()
		}
		if m.withValues {
			where = fmt.Sprintf("%-14s = %v", where, *l.Value)
		}
		p.Styledf(l.style(), "%-14s  %s", where, l.description())
	}
}
