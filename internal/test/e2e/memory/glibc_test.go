package memory

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// The fixture's classes. Each of two workers has these; the main thread has one more reader.
var liveObjects = map[string]int{"db::reader": 4001, "db::writer": 100, "db::both": 2, "db::shared": 2, "db::element": 20}

func TestGlibcHeap(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"gcc":    {},
		"clang":  {Compiler: lab.Clang, Flags: []string{"-O2", "-no-pie"}},
		"static": {Flags: []string{"-O1", "-static"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkLiveAndCore(t, buildHeap(t, spec))
		})
	}
}

func checkLiveAndCore(t *testing.T, program *lab.Program) {
	t.Helper()
	process := lab.Start(t, program)
	checkHeap(t, tlvtest.Attach(process), process.Reports)
	checkHeap(t, tlvtest.Core(program, process.Core(t)), process.Reports)
}

func checkHeap(t *testing.T, target []string, reports lab.Reports) {
	t.Helper()
	worker := reports.TIDs()[0]
	of := func(name string) lab.Report { return reports.Find(t, worker, name) }
	inWorker := fmt.Sprint("thread ", worker, " ")
	all := ask(t, target, append(locateAll(reports), "objects ^db::", "objects -list reader", inWorker+"objects reader", "heap -sizes",
		inWorker+"find active", inWorker+"find -object active", "find global_holder", inWorker+"find global_holder",
		`find -string "request 1 of 2"`, "find -string constant in the")...)
	checkPlaces(t, all, reports)

	classes := decode[class](t, all["objects ^db::"])
	equal(t, "objects", countsOf(classes), liveObjects)
	equal(t, "the first class", classes[0], class{Type: "db::reader", Count: 4001, Bytes: 4001 * 96})
	equal(t, "a worker's objects", countsOf(decode[class](t, all[inWorker+"objects reader"])), map[string]int{"db::reader": 2000})
	listed := decode[class](t, all["objects -list reader"])
	equal(t, "listed objects", len(listed), 4001)
	for _, report := range slices.Concat(reports.All(t, "live"), reports.All(t, "freed")) {
		isListed := slices.Contains(listed, class{Type: "db::reader", Address: hex(report.Address)})
		equal(t, "listed "+hex(report.Address), isListed, report.Name == "live")
	}

	holders := byAddress(decode[place](t, all[inWorker+"find active"]))
	for name, want := range map[string]string{"holder": "heap live", "freed_holder": "heap free", "active": "tls unknown", "on_stack": "stack unknown", "inner_holder": " unknown"} {
		got := holders[hex(of(name).Address)]
		equal(t, name, got.Region+" "+got.state(), want)
	}
	equal(t, "a pointer into the object", byAddress(decode[place](t, all[inWorker+"find -object active"]))[hex(of("inner_holder").Address)].Field, ".peer")
	global := hex(reports.All(t, "global_holder")[0].Address)
	equal(t, "a global", byAddress(decode[place](t, all["find global_holder"]))[global].Variable, "global_holder")
	equal(t, "a global in a thread's memory", byAddress(decode[place](t, all[inWorker+"find global_holder"]))[global].Variable, "")
	equal(t, "text", byAddress(decode[place](t, all[`find -string "request 1 of 2"`]))[hex(of("text").Address)].Object.Type, "db::reader")
	equal(t, "a constant", byAddress(decode[place](t, all["find -string constant in the"]))[hex(reports.All(t, "constant")[0].Address+2)].Region, "module")

	arenas := decode[arena](t, all["heap -sizes"])
	equal(t, "arenas", len(arenas), 4)
	for i, tid := range reports.TIDs() {
		a := arenas[(i+1)%3]
		equal(t, "threads and damage", []any{a.Allocator, a.Threads, a.Note}, []any{"glibc", []int{tid}, ""})
	}
	for _, size := range arenas[1].Sizes {
		if size.Size == 96 {
			equal(t, "live blocks of 96 bytes", size.Live, 2000)
		}
	}
	equal(t, "mmapped", []any{arenas[3].Used, arenas[3].Threads}, []any{reports.All(t, "mmapped")[0].Int(t), []int(nil)})
}

func checkPlaces(t *testing.T, all answers, reports lab.Reports) {
	t.Helper()
	for _, want := range reports {
		if want.Address == 0 {
			equal(t, "an unmapped address", all[locate(0)][0].Error.Code, "no-symbol")
			continue
		}
		got := all.located(t, want.Address)
		summary := fmt.Sprint(got.Region, got.Thread, got.state(), got.Object.Address, got.Object.Size, got.Object.Type)
		switch want.Name {
		case "live":
			equal(t, want.Name, summary, fmt.Sprint("heap", want.TID, "live", hex(want.Address), want.Int(t), "db::reader"))
		case "freed":
			equal(t, want.Name, []any{got.Region, got.Thread, got.state(), got.Object.Type}, []any{"heap", want.TID, "free", ""})
		case "mapped":
			equal(t, want.Name, []any{got.state(), got.Object.Address, got.Object.Size &^ 15}, []any{"live", hex(want.Address), (want.Int(t) + 8) &^ 15})
		case "on_stack":
			equal(t, want.Name, []any{got.Region, got.Thread, got.Function, got.Variable + got.Field}, []any{"stack", want.TID, "serve", "held[1]"})
		case "active":
			equal(t, want.Name, []any{got.Region, got.Thread, got.Variable}, []any{"tls", want.TID, "active"})
		case "holder":
			equal(t, want.Name, []any{got.Offset, got.Field}, []any{16, ".peer"})
		case "global_holder", "constant":
			equal(t, want.Name, []string{got.Region, got.Module}, []string{"module", "heap"})
		case "anonymous":
			equal(t, want.Name, got.Region+got.Note, "mapping")
		}
	}
}

// mallinfo2 counts the threads' caches as used, so the totals are compared without caches.
func TestTotalsAgreeWithMallinfo(t *testing.T) {
	t.Parallel()
	checkTotals(t, buildHeap(t, lab.Spec{Flags: []string{"-static"}, After: [][]string{{"strip", "$OUT"}}}))
}

func checkTotals(t *testing.T, program *lab.Program) {
	t.Helper()
	process := startWith(t, program, "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
	used, free := totals(decode[arena](t, tlvtest.JSON(t, tlvtest.Attach(process), "heap")))
	reported := func(name string) int64 { return process.Reports.All(t, name)[0].Int(t) }
	// mallinfo2 also counts each arena's own record of about 2 KiB as used.
	if overhead := reported("in_use") + reported("mmapped") - used; overhead < 4000 || overhead > 4700 {
		t.Errorf("%d bytes are used, which is %d less than mallinfo2 says", used, overhead)
	}
	equal(t, "free bytes", free, reported("unused"))
}

func totals(arenas []arena) (used, free int64) {
	for _, a := range arenas {
		used, free = used+a.Used, free+a.Free
	}
	return used, free
}

func TestArenasInSeveralPieces(t *testing.T) {
	program := lab.Build(t, lab.Spec{Sources: []string{"odd.c"}})
	for _, shape := range []string{"sbrk", "blocked", "heaps"} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			process := lab.Start(t, program, shape)
			all := ask(t, tlvtest.Attach(process), append(locateAll(process.Reports.All(t, "live")), "heap")...)
			for _, want := range process.Reports.All(t, "live") {
				got := all.located(t, want.Address)
				equal(t, hex(want.Address), []any{got.state(), got.Object.Size}, []any{"live", want.Int(t)})
			}
			arenas := decode[arena](t, all["heap"])
			_, free := totals(arenas)
			equal(t, "free bytes and damage", []any{free, arenas[0].Note}, []any{process.Reports.All(t, "unused")[0].Int(t), ""})
		})
	}
}

func TestDamageIsNamedAndTheRestIsCounted(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, buildHeap(t, lab.Spec{}))
	first, second := process.Reports.TIDs()[0], process.Reports.TIDs()[1]
	overflowed := process.Reports.Find(t, first, "text").Address - 24 // the tenth reader
	cached := process.Reports.Find(t, second, "freed_holder").Address - 16
	for _, address := range []uint64{overflowed - 8, cached} {
		process.Send(t, fmt.Sprintf("%x 4141414141414141", address))
		process.AwaitReady(t)
	}
	before, after := overflowed-3*96, overflowed+2*96
	all := ask(t, tlvtest.Attach(process), "heap", "objects reader", fmt.Sprint("thread ", second, " objects reader"), locate(before), locate(after))
	arenas := decode[arena](t, all["heap"])
	equal(t, "the broken header", []any{arenas[1].Note, arenas[1].Damage[0].Address, arenas[1].Unknown > 250_000}, []any{"damaged", hex(overflowed - 16), true})
	equal(t, "the broken list", []any{arenas[2].Damage[0].Address, arenas[2].Unknown}, []any{hex(cached), int64(0)})
	equal(t, "before the damage", all.located(t, before).state(), "live")
	equal(t, "after the damage", all.located(t, after).state()+" "+all.located(t, after).Note, "unknown may-be-freed")
	equal(t, "all objects", decode[class](t, all["objects reader"])[0].Note, "may-be-freed")
	equal(t, "the other arena", countsOf(decode[class](t, all[fmt.Sprint("thread ", second, " objects reader")])), map[string]int{"db::reader": 2000})
	if warnings := tlvtest.Run(t, tlvtest.Attach(process), "objects").Stderr; !strings.Contains(warnings, hex(overflowed-16)) {
		t.Errorf("objects does not say where the walk broke:\n%s", warnings)
	}
}
