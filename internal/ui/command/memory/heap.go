package memory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// sizesShown bounds the rows of -sizes in text, for each arena.
const sizesShown = 40

// Arena is a record of the command heap.
type Arena struct {
	Allocator string                  `json:"allocator"`
	Arena     string                  `json:"arena"`
	Threads   []int                   `json:"threads,omitempty"`
	Labels    map[string]*render.Node `json:"labels,omitempty"` // of its only thread
	Used      uint64                  `json:"used"`
	Free      uint64                  `json:"free"`
	// Unknown is what damage keeps from being counted as used or free.
	Unknown uint64       `json:"unknown,omitempty"`
	Damage  []damage     `json:"damage,omitempty"`
	Sizes   []sizeRecord `json:"sizes,omitempty"`
	Note    string       `json:"note,omitempty"`

	labels []view.Cell
}

type damage struct {
	Address view.Hex `json:"address"`
	Reason  string   `json:"reason"`
}

type sizeRecord struct {
	Size uint64 `json:"size"`
	Live uint64 `json:"live"`
	Free uint64 `json:"free"`
}

type arenaList struct {
	labels []string
	arenas []Arena
}

func runHeap(c *command.Call) error {
	flags := c.Flags("-sizes", "-pause")
	_, withSizes := flags["-sizes"]
	_, pause := flags["-pause"]
	if c.Args != "" {
		return c.UsageError()
	}
	return Heap(c, withSizes, pause)
}

// Heap shows the arenas of the call's threads.
func Heap(c *command.Call, withSizes, pause bool) error {
	h, err := c.Session.Heap()
	if err != nil {
		return err
	}
	arenas, err := h.Arenas()
	if err != nil {
		return err
	}
	const unknown = "the program's malloc is none that tlv knows, or has not been used; `objects` and `find` still search raw memory"
	if len(arenas) == 0 {
		return fault.Unsupported.Errorf(unknown)
	}
	if h.HasUnknownAllocator() {
		c.WarnAfterPause("the program has a malloc of its own, which tlv does not know or cannot read; its memory is not shown")
	}
	threads := chosenThreads(c)
	size, err := h.Size(threads)
	if err != nil {
		return err
	}
	return c.Scan(h, size, pause, func(note string) error {
		list := arenaList{labels: c.Session.LabelNames()}
		for _, arena := range arenas {
			if threads != nil && !arena.ServesAny(threads) {
				continue
			}
			usage, err := h.Usage(arena)
			if err != nil {
				return err
			}
			list.add(c, usage, withSizes, note)
		}
		c.Show(list)
		return nil
	})
}

func (list *arenaList) add(c *command.Call, usage heap.Usage, withSizes bool, note string) {
	record := Arena{
		Allocator: usage.Allocator, Arena: usage.Name, Threads: usage.Threads,
		Used: usage.Used, Free: usage.Free, Unknown: usage.Unknown, Note: note,
		labels: slices.Repeat(view.Cells("-"), len(list.labels)),
	}
	if len(usage.Threads) == 1 {
		if thread, err := c.Session.FindThread(usage.Threads[0]); err == nil {
			row := view.RowOf(c.Session.In(thread))
			record.Labels, record.labels = row.LabelMap(list.labels), row.Cells()[2:]
		}
	}
	for _, d := range usage.AllDamage() {
		record.Damage, record.Note = append(record.Damage, damage{view.Hex(d.Address), d.Reason}), "damaged"
	}
	for i := 0; withSizes && i < len(usage.Sizes); i++ {
		record.Sizes = append(record.Sizes, sizeRecord(usage.Sizes[i]))
	}
	list.arenas = append(list.arenas, record)
}

func (list arenaList) JSON(r *view.Records) { view.AddAll(r, list.arenas) }

func (list arenaList) Text(p *view.Page) {
	if len(list.arenas) == 0 {
		p.Linef("no arena serves these threads")
		return
	}
	var rows [][]view.Cell
	var used []uint64
	for _, a := range list.arenas {
		threads := view.Cell{Text: cmp.Or(view.IDRanges(a.Threads), "-")}
		if a.Note != "" {
			threads = view.Cell{Text: fmt.Sprintf("%s (%s)", threads.Text, a.Note), Style: view.Caveat}
		}
		amounts := view.Cells(view.Bytes(a.Used).String(), view.Bytes(a.Free).String())
		rows, used = append(rows, slices.Concat(view.Cells(a.Allocator, a.Arena), a.labels, amounts, []view.Cell{threads})), append(used, a.Used)
	}
	p.TableWithBars(slices.Concat([]string{"ALLOCATOR", "ARENA"}, view.ThreadHeading(list.labels)[2:], []string{"USED", "FREE", "THREADS"}), rows, used)
	for _, a := range list.arenas {
		if a.Unknown > 0 {
			p.Styledf(view.Caveat, "%v of %s count as neither used nor free, because of damage", view.Bytes(a.Unknown), a.Arena)
		}
	}
	for _, a := range list.arenas {
		a.showSizes(p)
	}
}

// showSizes keeps the sizes that take the most memory.
func (a Arena) showSizes(p *view.Page) {
	if len(a.Sizes) == 0 {
		return
	}
	sizes := slices.SortedStableFunc(slices.Values(a.Sizes), func(x, y sizeRecord) int {
		return cmp.Compare(y.Size*(y.Live+y.Free), x.Size*(x.Live+x.Free))
	})[:min(len(a.Sizes), sizesShown)]
	slices.SortFunc(sizes, func(x, y sizeRecord) int { return cmp.Compare(x.Size, y.Size) })
	var rows [][]view.Cell
	var used []uint64
	for _, s := range sizes {
		used = append(used, s.Size*s.Live)
		rows = append(rows, view.Cells(fmt.Sprint(s.Size), fmt.Sprint(s.Live), fmt.Sprint(s.Free), view.Bytes(s.Size*s.Live).String()))
	}
	p.Title(a.Arena + ":")
	p.TableWithBars([]string{"SIZE", "LIVE", "FREE", "USED"}, rows, used)
	if more := len(a.Sizes) - len(sizes); more > 0 {
		p.Styledf(view.Faint, "(and %d sizes that take less memory; --json has all)", more)
	}
}
