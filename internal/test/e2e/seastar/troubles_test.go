package seastar

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// The innermost task of the request that waits on shard 0.
const waiting = "db::instances[0]->disk.waiters[0].task"

// shardThreads returns the id of each shard's thread.
func shardThreads(t *testing.T, reports lab.Reports) (tids [2]int) {
	t.Helper()
	for _, shard := range reports.All(t, "shard") {
		tids[shard.Int(t)] = shard.TID
	}
	return tids
}

// troubles asks about what troubles.h sets up, on real Seastar or the imitation.
func troubles(t *testing.T, reports lab.Reports) []question {
	t.Helper()
	tids := shardThreads(t, reports)
	at := func(kind, function, wait string) string {
		return fmt.Sprintf(`{"kind":%q,"function":%q,"file":"~troubles.h","line":%d}`, kind, function, reports.Find(t, tids[0], wait).Int(t))
	}
	request := []string{
		at("coroutine", "db::read_disk", "read_disk"), at("coroutine", "db::handle_request", "handle_request"),
		at("continuation", "~lambda", "count_rows"), at("thread", "db::compact", "compact"),
	}
	wholeFiber := `"frames":[` + strings.Join(request, ",") + `,"..."]`
	return []question{
		q("shards",
			fmt.Sprintf(`{"shard":0,"thread":%d,"stalled_for":null}`, tids[0]),
			fmt.Sprintf(`{"shard":1,"thread":%d,"state":"STALLED","queued":600,"running":"db::bad_query"}`, tids[1])),
		q("thread shard=1 tasks",
			`{"shard":1,"queue":"statement","type":"db::write","count":500}`,
			`{"shard":1,"queue":"main","type":"~promise_type","function":"db::retry","count":100}`),
		q("thread shard=1 tasks -list", slices.Concat(
			slices.Repeat([]string{`{"function":"db::retry"}`}, 100), slices.Repeat([]string{`{"function":"db::write"}`}, 500))...),
		q("smp_queues", `{"from":0,"to":1,"in_flight":41}`, `{"from":1,"to":0}`),
		q("io_queues", `{"shard":0,"queued":0}`, `{"shard":1,"queued":3,"executing":0}`),
		q("timers", more, `{"shard":0,"clock":"steady","period":0.1,"callback":"~heartbeat"}`,
			more, `{"shard":0,"clock":"lowres","period":null,"callback":"db::flush()"}`, more),
		q("seastar_threads", `{"shard":0,"function":"db::compact","frames":["...",{"function":"db::compact"},"..."]}`),

		q("fiber "+waiting, `{`+wholeFiber+`,"end":"~No task waits"}`),
		q("fiber -back "+waiting, `{"frames":[`+request[0]+`],"end":"~waits for the promise at"}`),
		q("fiber -locals "+waiting, `{"frames":[{"variables":{"block":7}},{"variables":{"key":"user:celebrity"}},{"variables":{"factor":3}},"..."]}`),
		q("source testdata/fibers.star "+waiting,
			`{"back_differs_from":[]}`, `{"by_frame":true}`, `{"generation":12}`),
		q("fiber db::relayed", `{"frames":[{"kind":"continuation"},{"function":"db::await_relay"}]}`),
		value("task_frame("+waiting+").block", `7`),
		refused("print task_frame("+waiting+").blocks", "did you mean block?"),
		refused("fiber db::sessions", "no seastar::task at 0x"),
		refused("fiber sample->pending", "no task waits for this seastar::future"),
		refused("fiber 16", "no seastar::task at 0x10"),
		refused("fiber", "needs a task"),
		refused("fiber -up 1", "no option -up"),
		refused("tasks all", "no option all"),

		q("thread shard=1 print local(db::instances).reads", `{"value":101}`),
		q("thread shard=0 print local(&db::instances).disk",
			`{"value":{"available":0,"name":"disk","waiters":[{"units":2},{"units":1,"task":"0x0"}]}}`),
		value("sample->pending", `{"state":"pending"}`),
		value("sample->ready", `{"state":"ready","value":42}`),
		value("sample->ready._state._v.value", `42`),
		value("sample->done", `{"state":"ready","value":null}`),
		value("sample->failed", `{"state":"failed","exception":{"type":"std::runtime_error","what":"disk on fire"}}`),
		value("sample->unkept", `{"state":"pending"}`),
		value("sample->kept", `{"state":"ready","value":9}`),
		value("sample->idle", `{"available":5,"waiters":[],"name":null,"broken":null}`),
		value("sample->open", `{"count":2,"closed":false}`),
		value("sample->fifo", `[2,3,4,5,6,7,8,9,10,11]`),
		value("sample->fifo[9] + sample->no_fifo.size()", `11`),
		value("sample->fixed", `[1,2,3]`),
		value("sample->foreign->key + sample->weak->key + sample->foreign._cpu", `14`),
		value("sample->no_weak", `"0x0"`),
		value("sample->buffer", `"GET /"`),
		value("sample->no_buffer", `""`),
		value("sample->function", `"db::flush()"`),
		value("sample->no_function", `"0x0"`),
	}
}

// checkLabelInTLSDump requires the label where there are no reactors to take it from.
func checkLabelInTLSDump(t *testing.T, program *lab.Program, process *lab.Process) {
	t.Helper()
	dump, tids := filepath.Join(t.TempDir(), "tls"), shardThreads(t, process.Reports)
	tlvtest.Text(t, tlvtest.Attach(process), "dump -tls "+dump)
	ask(t, tlvtest.Core(program, dump),
		q("thread shard=0 print $tid", fmt.Sprintf(`{"value":%d}`, tids[0])),
		q("thread shard=1 print $tid", fmt.Sprintf(`{"value":%d}`, tids[1])),
	)
}

// checkRawSearch is for an allocator without debug information.
func checkRawSearch(t *testing.T, target []string) {
	t.Helper()
	warnings := ask(t, target, q("objects ^db::session$", `{"count":20000,"note":"may-be-freed"}`))
	if !strings.Contains(warnings, "allocator has no debug information") {
		t.Errorf("the warnings do not name the cause: %q", warnings)
	}
}
