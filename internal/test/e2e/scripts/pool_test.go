package scripts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// poolScript is the allocator of docs/scripting.md, which describes pool.cc.
func poolScript(t *testing.T, dir string) string {
	t.Helper()
	for _, block := range blocks(t, "docs/scripting.md", "python") {
		if strings.Contains(block, "allocator(") {
			return "source " + write(t, dir, "pool.star", block)
		}
	}
	t.Fatal("the page has no allocator")
	return ""
}

func startPool(t *testing.T) (*lab.Program, *lab.Process) {
	t.Helper()
	program := lab.Build(t, lab.Spec{Sources: []string{"pool.cc"}})
	return program, lab.Start(t, program)
}

// truth spells a fixture's reports as the arguments of memory.star.
func truth(reports lab.Reports) (args string) {
	for _, r := range reports {
		args += fmt.Sprintf(" %d,%s,%d,%s", r.TID, r.Name, r.Address, r.Value)
	}
	return args
}

func TestMemoryFunctions(t *testing.T) {
	t.Parallel()
	program, process := startPool(t)
	commands := []string{poolScript(t, t.TempDir()), "source testdata/memory.star" + truth(process.Reports)}
	verify := func(target []string) {
		if got := tlvtest.Text(t, target, commands...); got != "checked 2 shards\n" {
			t.Errorf("%s gave:\n%s", target[0], got)
		}
	}
	verify(tlvtest.Attach(process))
	verify(tlvtest.Core(program, process.Core(t)))
}

func TestScriptAllocator(t *testing.T) {
	t.Parallel()
	_, process := startPool(t)
	dir, readers := t.TempDir(), process.Reports.All(t, "readers")[1]
	report := func(name string) lab.Report { return process.Reports.Find(t, readers.TID, name) }
	in, used := fmt.Sprintf("thread %d ", readers.TID), report("used")
	defines := func(name, arenas string) string {
		return "source " + write(t, dir, name+".star", fmt.Sprintf("start = %d\nallocator('pool', lambda: %s)", used.Address, arenas))
	}
	arena := func(blocks string) string {
		return fmt.Sprintf("[struct(name = 'a', threads = [%d], start = start, end = start + 65536, blocks = lambda: %s)]", readers.TID, blocks)
	}
	result := converse(t, tlvtest.Attach(process), []exchange{
		{poolScript(t, dir), ""},
		{in + "heap", fmt.Sprintf(`{"allocator":"pool","arena":"shard 2","threads":[%d],"used":%s,"free":%d}`, readers.TID, used.Value, 65536-used.Int(t))},
		{in + "objects ^reader", `{"type":"reader","count":180,"bytes":11520}`},
		{fmt.Sprintf("locate %#x", report("freed").Address+8), `"size":64,"live":false}`},
		{defines("none", "warn('a new layout')"), ""},
		{"objects ^writer", `"count":21,"bytes":1848,"note":"may-be-freed"}`},
		{defines("raw", arena("None")), ""},
		{in + "objects ^writer", `"count":14,"bytes":1232,"note":"may-be-freed"}`},
		{defines("lazy", arena("fail('not needed')")), ""},
		{"locate &marker", `"function":"marker`},
		{"heap", `lazy.star:2: fail: not needed`},
		{defines("overlap", arena("struct(runs = [(start, 64, 2, True), (start + 64, 64, 1, True)])")), ""},
		{"heap", `overlap`},
		{defines("outside", arena("struct(runs = [(start, 64, 2000, True)])")), ""},
		{"heap", `is not between the start and end of a`},
		{defines("short", arena("struct(runs = [(start, 64)])")), ""},
		{"heap", `a run is (start, size, count, live)`},
		{defines("typo", arena("struct(runs = [], freelists = [])")), ""},
		{"heap", `unexpected keyword argument`},
		{defines("itself", "heap()"), ""},
		{"heap", `cannot ask about the heap that it describes`},
		{defines("emits", "emit(a = 1)"), ""},
		{"heap", `can only read`},
	})
	if !strings.Contains(result.Stderr, "a new layout") {
		t.Errorf("no warning in:\n%s", result.Stderr)
	}
}

func TestFunctionsInExpressions(t *testing.T) {
	t.Parallel()
	_, process := startPool(t)
	script := write(t, t.TempDir(), "f.star", `
function("scaled", lambda n: n * eval("shard"))
function("marker", lambda: "mine")
function("whole", most_derived)
function("writes", lambda: eval("shard = 9"))
function("assigns", lambda: assign(ref("shard"), 9))
function("emits", lambda: emit(a = 1))
function("forever", lambda: eval("forever()"))
def sum(x): return "my sum"
find, heap = 1, 2
def hex(x): return "my hex"
emit(own = [sum(0), hex(0), find, heap])
`)
	converse(t, tlvtest.Attach(process), []exchange{
		{"source " + script, `{"own":["my sum","my hex",1,2]}`},
		{"thread shard-* print scaled(scaled(5)) + 1", `"value":6`},
		{"#", `"value":21`},
		{"print marker()", `"value":"mine"`},
		{"thread shard-2 print whole(current)->id", `"value":1`},
		{"thread shard-2 whatis whole(current)", `reader *`},
		{"print scaled()", `missing 1 argument`},
		{"print scaled(absent)", `"code":"no-symbol"`},
		{"print scaled(shard = 9)", `cannot assign`},
		{"print undefined(1)", `cannot call undefined`},
		{"print writes()", `can only read`},
		{"print assigns()", `can only read`},
		{"print emits()", `can only read`},
		{"print forever()", `nested more than`},
		{"print shard", `"value":0`},
	})
}

func TestUsersWinOverShippedScripts(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Name: "own", Text: map[string]string{"own.cc": `#include "report.h"
		namespace seastar {
		struct reactor { int _id; };
		thread_local reactor *local_engine;
		template <class T> struct shared_ptr { T *_b, *_p; };
		}
		seastar::shared_ptr<int> p;
		int main() { report_done(); }`}}))
	own := "source " + write(t, t.TempDir(), "own.star", "def command_task_queues(): emit(mine = 1)\nprinter('seastar::shared_ptr', lambda v: 'mine')")
	for _, order := range [][2]string{{own, "source seastar"}, {"source seastar", own}} {
		converse(t, tlvtest.Attach(process), []exchange{{order[0], ""}, {order[1], ""}, {"task_queues", `{"mine":1}`}, {"print p", `"value":"mine"`}})
	}
}
