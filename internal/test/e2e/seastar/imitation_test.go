package seastar

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// imitation builds the fixture. Its allocator is compiled apart, with flags of its own.
func imitation(t *testing.T, layout string, allocatorFlags ...string) *lab.Program {
	t.Helper()
	object := func(source string, flags ...string) *lab.Program {
		spec := layouts[layout]
		spec.Kind, spec.Sources, spec.Flags = lab.Object, []string{source}, slices.Concat(spec.Flags, flags)
		return lab.Build(t, spec)
	}
	spec := layouts[layout]
	spec.Name, spec.Text = "server", map[string]string{"empty.cc": ""}
	spec.Libraries = []*lab.Program{object("imitation.cc"), object("allocator.cc", allocatorFlags...)}
	return lab.Build(t, spec)
}

// memory asks about the blocks and totals that the imitation's allocator reports.
func memory(t *testing.T, reports lab.Reports) []question {
	t.Helper()
	tids, used := shardThreads(t, reports), reports.All(t, "used")
	arena := func(shard int) string {
		return fmt.Sprintf(`{"allocator":"seastar","arena":"shard %d","threads":[%d],"used":%d}`, shard, tids[shard], used[shard].Int(t))
	}
	block := func(report lab.Report, live bool) question {
		return q(fmt.Sprintf("locate %#x", report.Address+40), fmt.Sprintf(
			`{"region":"heap","thread":%d,"object":{"address":"%#x","size":%d,"live":%t}}`, tids[0], report.Address, report.Int(t), live))
	}
	session := reports.Find(t, tids[0], "session")
	questions := []question{
		q("heap", arena(0), arena(1), more),
		q("objects ^db::(session|write)$", `{"type":"db::session","count":20000,"bytes":1920000,"note":null}`, `{"type":"db::write","count":500}`),
		q("thread shard=1 objects ^db::(session|write)$", `{"type":"db::write","count":500}`),
		q("find db::sessions->previous", more, fmt.Sprintf(`{"object":{"address":"%#x","type":"db::session","live":true}}`, session.Address), more),
		block(session, true),
		block(reports.Find(t, tids[0], "kept"), true),
	}
	for _, freed := range reports.All(t, "freed") {
		questions = append(questions, block(freed, false))
	}
	return questions
}

func TestImitation(t *testing.T) {
	t.Parallel()
	for layout := range layouts {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			program := imitation(t, layout)
			process := lab.Start(t, program)
			questions := slices.Concat(troubles(t, process.Reports), memory(t, process.Reports))
			outside := fmt.Sprintf("thread %d ", process.Reports.All(t, "no shard")[0].TID)
			questions = append(questions,
				q("thread shard=1 shards", `{"stalled_for":3}`),
				q("thread shard=1 task_queues", `{"shard":1,"queue":"main"}`, `{"shard":1,"queue":"statement"}`),
				refused(outside+"shards", "none of these threads is a shard"),
				refused(outside+"print local(db::instances)", "this thread is no shard"))

			// Between them, the two layouts cover a live process and a core.
			target := tlvtest.Attach(process)
			if layout == "older" {
				checkLabelInTLSDump(t, program, process)
				target = tlvtest.Core(program, process.Core(t))
			}
			if warnings := ask(t, target, questions...); strings.Contains(warnings, "no-debug-info") {
				t.Errorf("the scripts give the types themselves, but warn:\n%s", warnings)
			}
		})
	}
}

func TestAllocatorWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	checkRawSearch(t, tlvtest.Attach(lab.Start(t, imitation(t, "current", "-g0"))))
}

func TestStallInAThread(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, imitation(t, "current"))
	process.Step(t)
	ask(t, tlvtest.Attach(process),
		q("thread shard=0 shards", `{"state":"running","running":"seastar::thread db::spin()","stalled_for":null}`),
		q("seastar_threads", `{"function":"db::compact","running":null}`,
			`{"function":"db::spin","running":true,"context":null,"frames":["...",{"function":"report_step"},{"function":"db::spin"},"..."]}`))
	process.Step(t)
	ask(t, tlvtest.Attach(process), q("thread shard=0 shards", `{"state":"STALLED","stalled_for":0.05}`))
}

// A timer's callback blocks its shard while no task is current.
func TestStallOutsideATask(t *testing.T) {
	t.Parallel()
	ask(t, tlvtest.Attach(lab.Start(t, imitation(t, "current"))),
		q("thread shard=1 set ((seastar::reactor *)seastar::local_engine)->_current_task = 0", more),
		q("shards", `{"state":"sleeping"}`, `{"state":"STALLED","stalled_for":3,"running":"report_park","task":null}`))
}

func TestDamage(t *testing.T) {
	t.Parallel()
	set := func(assignment string) question { return q("set "+assignment, more) }
	const promise = "((seastar::internal::coroutine_traits_base<int>::promise_type *)" + waiting + ")->_promise._task"
	ask(t, tlvtest.Attach(lab.Start(t, imitation(t, "current"))),
		set(promise+" = (seastar::task *)"+waiting),
		q("fiber "+waiting, `{"frames":[{"function":"db::read_disk"}],"end":"~in a circle"}`),
		set(promise+" = (seastar::task *)16"),
		q("fiber "+waiting, `{"frames":[{"function":"db::read_disk"},{"error":{"code":"unreadable"}}],"end":"~cannot be found"}`),
		set("sample->fifo._front_chunk->end = 1000"),
		refused("print sample->fifo.size()", "the chunked_fifo is corrupt"),
		set("sample->fixed._end = 1000"),
		refused("print sample->fixed.size()", "1001 elements in a capacity of 4"),
		set("seastar::memory::cpu_mem.pages[32].span_size = 0"),
		refused("heap", "is damaged or being changed"),
	)
}
