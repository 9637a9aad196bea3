package usage

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// values runs all the questions at once, and checks the values that each one gives.
func values(t *testing.T, target []string, questions [][2]string) {
	t.Helper()
	var commands, want []string
	for _, question := range questions {
		commands, want = append(commands, question[0], `print "next"`), append(want, question[1])
	}
	var all strings.Builder
	for _, record := range tlvtest.JSON(t, target, commands...) {
		all.WriteString(" " + string(record.Value) + record.Error.Code)
	}
	answers := strings.Split(all.String(), `"next"`)
	for i := range want {
		if got := strings.TrimSpace(answers[min(i, len(answers)-1)]); got != want[i] {
			t.Errorf("%s gives %s, want %s", questions[i][0], got, want[i])
		}
	}
}

func TestQuestionsAcrossThreads(t *testing.T) {
	process, attach := startShards(t)
	ids := process.Reports.TIDs()
	values(t, attach, [][2]string{
		{"thread all print counter", "100 101 102 103 0"},
		{fmt.Sprintf("thread %d,%d print counter, level", ids[1], ids[3]), "101 3 103 9"},
		{fmt.Sprintf("thread apply %d %d p counter", ids[0], ids[2]), "100 102"},
		{"thread reactor-[12] print counter", "101 102"},
		{"thread all where engine != 0 && engine->queued > 2 print engine->id", "2 3"},
		{"thread all where engine->queued > 100 print engine->id", "2 unreadable"},
		{"thread all where counter < 0 print counter", ""},
		{"thread all where stalled print counter", "102"},
		{"label shard engine->id", ""},
		{"label slip engine->idd", "no-symbol"},
		{"thread shard=1-2 print counter", "101 102"},
		{"thread shard=7 print counter", "no-symbol"},
		{"thread all print -desc -limit=2 engine->queued", "900 3"},
		{"thread all print -sort=2 level, engine->queued", "3 0 3 1 9 3 3 900 3 unreadable"},
		{"thread all print -fold level", "3 9"},
		{"print -level", "-3"},
		{"max 0.0 / 0.0", "unsupported"},
		{"sum counter, load", "406 2.5"},
		{"thread reactor-* min counter", "101"},
		{"max engine->queued", "unreadable"},
		{"thread all where engine max engine->queued", "900"},
		{"thread shard=3", ""},
		{"print counter, $tid", fmt.Sprint("103 ", ids[3])},
	})
	text := tlvtest.Text(t, attach, "label shard engine->id", "thread all print -fold level", "thread all where engine max engine->queued")
	if !regexp.MustCompile(`COUNT +TID +NAME +SHARD +level\n4 .* 3\n1 +\d+ +reactor-3 +3 +9\n.* = 900 in .*reactor-2.*shard=2`).MatchString(text) {
		t.Errorf("got:\n%s", text)
	}
}

func TestValuesAreComparedPastWhatIsShown(t *testing.T) {
	process, attach := startShards(t)
	records := tlvtest.JSON(t, attach, "config max-string 3", "thread reactor-* print -fold -desc banner")
	ids := process.Reports.TIDs()
	if len(records) != 3 || records[0].Thread != ids[3] || records[2].Thread != ids[1] || !slices.Equal(records[0].Value, records[2].Value) {
		t.Errorf("want three rows that look alike, the last shard's first:\n%s", records)
	}
}

func TestSetWritesOneCopyOnce(t *testing.T) {
	process, attach := startShards(t)
	values(t, attach, [][2]string{
		{"set counter += 1000", ""},
		{"thread reactor-* set level = counter", ""},
		{"thread all print counter, level", "1100 3 101 101 102 102 103 103 0 3"},
		{"set counter", "syntax"},
	})
	if got := process.Step(t).Find(t, process.PID, "counter"); got.Value != "1100" {
		t.Errorf("the program sees %s", got.Value)
	}
	values(t, tlvtest.Core(shards(t), process.Core(t)), [][2]string{{"set counter = 1", "unsupported"}})
}

func TestShowingTheWork(t *testing.T) {
	process, attach := startShards(t)
	want := process.Reports.Named("a::v2.y")[2]
	first := process.Reports.TIDs()[1]
	text := tlvtest.Text(t, attach, fmt.Sprint("thread ", want.TID), "explain a::v2.y", "tls -layout", "regs", "libraries",
		fmt.Sprintf("x -count 2 -size 4 -fmt dec %#x", want.Address), fmt.Sprint("tls -diff ", first, " ^a::"), "tls -diff ^level$",
		fmt.Sprint("thread ", first), fmt.Sprintf("locate %#x", want.Address+1), "locate &total", "locate &errno")
	requireAll(t, strings.Join(strings.Fields(text), " "),
		"symbol _ZN1a2v2E", "DW_OP_const8u", "thread pointer 0x", fmt.Sprintf("*(int *) %#x", want.Address),
		"| TLS block of shards,", "struct pthread", map[lab.Arch]string{lab.AMD64: "fs_base 0x", lab.ARM64: "tpidr_el0 0x"}[lab.Native],
		"libc.so.6", fmt.Sprintf("%#x: 20 3", want.Address), "a::v1.x 20 10", "a::v2.y 20 10", "and initial image do not differ",
		fmt.Sprintf("is 1 bytes into a::v2.y in shards, of thread %d (reactor-2)", want.TID), "is total in shards",
		fmt.Sprintf("is errno in libc.so.6, of thread %d", first))
	if strings.Contains(text, "a::v1.z") {
		t.Errorf("-diff shows what is equal:\n%s", text)
	}
}

func TestDumpOpensAsACore(t *testing.T) {
	process, attach := startShards(t)
	whole, small := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "small")
	if result := tlvtest.Run(t, attach, "dump "+whole, "dump -tls "+small, "dump "+small); !strings.Contains(result.Stderr, "file exists") {
		t.Errorf("a dump replaced a file: %+v", result)
	}
	threadLocals := slices.DeleteFunc(slices.Clone(process.Reports), func(r lab.Report) bool { return r.Name == "total" })
	tlvtest.JSON(t, []string{"core", whole}, tlvtest.PrintAll(process.Reports)...).Match(t, process.Reports)
	tlvtest.JSON(t, []string{"core", small}, tlvtest.PrintAll(threadLocals)...).Match(t, threadLocals)
	if info, err := os.Stat(small); err != nil || info.Size() > 1<<20 || info.Mode().Perm() != 0o600 {
		t.Errorf("the small dump: %v, %v", info, err)
	}
}
