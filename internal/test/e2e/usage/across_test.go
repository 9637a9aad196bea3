package usage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func requests(t *testing.T) *lab.Program {
	t.Helper()
	t.Parallel()
	return lab.Build(t, lab.Spec{Sources: []string{"requests.cc"}, Flags: []string{"-O0"}})
}

func TestLabelsInExpressions(t *testing.T) {
	process, attach := startShards(t)
	values(t, attach, [][2]string{
		{"label shard engine->id", ""},
		{"thread all where $shard > 1 print counter", "102 103"},
		{"thread all print $shard", "0 1 2 3 not-allocated"},
		{"sum $shard", "6"},
		{"label twice 2 * $shard", ""},
		{"thread twice=4 print $twice, counter", "4 102"},
		{"label shard $twice", "no-symbol"},
		{"max $twice", "6"},
		{"label sp 1", ""},
		{"print $sp == 1", "false"},
		{"set $shard = 50", ""},
		{"thread reactor-1 print $shard", "50"},
		{"print (counter) as c, level as \"a b\"", "100 3"},
		{"print counter as u8", "syntax"},
		{"print counter as", "syntax"},
		{"print as", "no-symbol"},
	})
	ids := process.Reports.TIDs()
	commands := []string{"label shard engine->id", "thread all stack 1", "thread reactor-* stack -fold", "thread all print counter as hits", "max counter as hits"}
	requireAll(t, tlvtest.Text(t, attach, commands...),
		fmt.Sprintf("Thread %d (reactor-2), shard=2:", ids[2]), "), shard=1-3:", "SHARD  hits\n", "max of hits = 103")
	requireAll(t, tlvtest.JSON(t, attach, commands...).String(),
		fmt.Sprintf(`{"thread":%d,"labels":{"shard":2},"frames"`, ids[2]), `"expr":"counter","name":"hits","type"`, `"name":"hits","value":103`)
	top := []string{"top", attach[1], "counter as hits", "--count", "1", "--sort", "hits"}
	requireAll(t, tlvtest.Text(t, top), "hits v")
	requireAll(t, tlvtest.JSON(t, top)[0].Line, `"name":"reactor-3"`, `"column":"hits"`)
}

func TestFramesByFunctionAndQuotedNames(t *testing.T) {
	attach := tlvtest.Attach(lab.Start(t, requests(t)))
	values(t, attach, [][2]string{
		{"thread 'GC Thread#2' print served", "2"},
		{`thread "GC Thread#*",inliner print served`, "1 2 0"},
		{`thread "it's, a=b", 'GC Thread#1' print served`, "1 3"},
		{"thread it's* print served", "3"},
		{"thread GC Thread#2 print served", "no-symbol"},
		{"thread 'GC Thread#2 print served", "no-symbol"},
		{"label name $thread_name", ""},
		{"thread name='GC Thread#2' print served", "2"},
		{"thread all frame serve print req.id", "101 102 103"},
		{"thread all frame handle_request print req->id", "101 102 103 no-symbol"},
		{"thread GC* frame handle_request(request *, long) print depth", "20 40"},
		{"thread GC* frame handle_request(int) print depth", "no-symbol"},
		{"thread inliner frame function handle_request print ticket", "7"},
		{"thread GC* frame descend print depth", "0 0"},
		{"thread GC* frame handle_request down 2 print depth", "19 39"},
		{"thread GC* frame 'requests.cc'::serve print n", "1 2"},
		{"thread GC* frame 'other.cc'::serve print n", "no-symbol"},
		{"frame serve sum n", "6"},
		{"frame serve print n", "no-symbol"},
		{"frame main thread all print 1", "syntax"},
		{"thread 'GC Thread#2' frame serve", ""},
		{"print req.id", "102"},
	})
}

func TestDisplay(t *testing.T) {
	launch := []string{"exec", requests(t).Path, "--", "tick"}
	commands := []string{
		"break tick", "continue", "display served as total, round", "thread all frame main display/x round", "display served = 1", "undisplay 9",
		"continue", "undisplay 1", "continue", "display -list", "undisplay", "print $1", "clearall", "trace tick round as r", "continue",
	}
	var got []string
	for _, record := range tlvtest.JSON(t, launch, commands...) {
		if fields := tlvtest.Decode[struct{ Display int }](t, record); fields.Display != 0 || record.Error.Code != "" {
			got = append(got, fmt.Sprintf("%d:%s%s", fields.Display, string(record.Value), record.Error.Code))
		}
	}
	if want := "1:0 1:1 2:1 0:syntax 0:no-symbol 1:10 1:2 2:2 2:3 0:no-symbol"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
	requireAll(t, tlvtest.Run(t, launch, commands...).Stdout, "1: total = 10\n1: round = 2\n2:\nTID", "display 2 thread all frame main print/x round", ": r = 4")
	// A display that is out of scope fails nothing.
	requireAll(t, tlvtest.Text(t, launch, "break tick", "continue", "display argc", "frame tick display round", "stepout"),
		"1: argc = <no-symbol>", "1: argc = 2\n2: <no-symbol>")
}

func TestValuesOverSeveralLines(t *testing.T) {
	_, attach := startShards(t)
	const spread = "kk {\n  x: 1,\n  y: 2,\n  z: 3,\n}\n"
	got := tlvtest.Text(t, attach, "print -pretty a::v1", "print a::v1", "config pretty on", "print a::v1", "print counter", "set print pretty off", "print a::v1")
	if line := "kk {x: 1, y: 2, z: 3}\n"; got != spread+line+spread+"100\n"+line {
		t.Errorf("got:\n%s", got)
	}
	requireAll(t, tlvtest.Text(t, attach, "thread all print -pretty a::v1"), "(reactor-2):\na::v1 = kk {\n  x: 20,\n")
	term := onTerminal(t, 20, nil, append(attach, "-c", "print a::v1")...)
	term.expect("kk {\r\n  x: 1,")
	term.requireExit()
}
