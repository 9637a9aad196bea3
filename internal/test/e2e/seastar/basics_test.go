package seastar

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// The cross compiler finds Boost's headers among the host's.
var layouts = map[string]lab.Spec{
	"current": {Compiler: lab.Clang, Flags: []string{"-std=c++20", "-idirafter", "/usr/include", "-fstandalone-debug"}},
	"older":   {Compiler: lab.GCC, Flags: []string{"-std=c++20", "-idirafter", "/usr/include", "-DOLDER"}},
}

func startBasics(t *testing.T, layout string) *lab.Process {
	t.Helper()
	spec := layouts[layout]
	spec.Sources = []string{"basics.cc"}
	return lab.Start(t, lab.Build(t, spec))
}

func TestBasicTypes(t *testing.T) {
	t.Parallel()
	for layout := range layouts {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			process := startBasics(t, layout)
			tids := process.Reports.TIDs()
			queue := func(shard int, name string, length int) string {
				return fmt.Sprintf(`{"shard":%d,"thread":%d,"queue":%q,"length":%d}`, shard, tids[shard], name, length)
			}
			const long = "memtable_to_cache_and_back"
			warnings := ask(t, tlvtest.Attach(process),
				q("task_queues", queue(0, "main", 0), queue(0, long, 5), queue(1, "main", 1), queue(1, long, 5)),
				q("thread shard=1 print $tid", `{"value":`+strconv.Itoa(tids[1])+`}`),
				value("empty_name", `""`),
				value("short_name", `"a\u0000b"`),
				value("long_name", `"a name that is too long to fit"`),
				value("ring", `[1,2,3,4]`),
				value("ring[1] * 10 + ring.size()", `24`),
				value("no_ring", `[]`),
				refused("print bad_ring.size()", `1000 elements in a capacity of 8`),
				value("rings", `[["inner"]]`),
				value("boxed->key", `7`),
				value("*const_boxed", `{"key":7}`),
				value("counted->rows", `9`),
				value("null_row", `"0x0"`),
				value("db[1]->shard + db.size()", `103`),
			)
			if warnings != "" {
				t.Error(warnings)
			}
		})
	}
}

func TestUnknownLayoutNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	ask(t, tlvtest.Attach(startBasics(t, "current")),
		refused("shards", "lowres_clock"),
		refused("io_queues", "no member _io_queues"),
		refused("smp_queues", "_qs"),
		refused("seastar_threads", "g_current_context"),
		// Without Seastar's allocator, the C library's is all there is.
		q("heap", `{"allocator":"glibc"}`, more),
	)
}

func TestShippedFilesAndTheUsersOwn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"seastar/tasks.star": `fail("a file of the current folder ran")`,
		"mine.star": `
load("seastar.star", "task_queues")
load("seastar/names.star", "template_arguments")
def command_tasks():
    emit({"mine": len(task_queues(threads()[0]))}, text = [{"part": p} for p in template_arguments("f<a<b, c>, g(d, e)>", "f")])
`,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	process := startBasics(t, "current")
	for flag, want := range map[string]string{"--json": `{"mine":2}` + "\n", "--json=false": "PART\na<b, c>\ng(d, e)\n"} {
		cmd := tlvtest.Command(t, append(tlvtest.Attach(process), flag, "-x", "mine.star", "-x", "seastar.star", "-c", "tasks")...)
		cmd.Dir = dir
		if result := tlvtest.Finish(t, cmd); result.Stdout != want || strings.Contains(result.Stderr, "error") {
			t.Errorf("%s: got %+v, want %q", flag, result, want)
		}
	}
}
