package crash

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestExceptionsOfThreads(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]lab.Spec{
		"gcc":             {},
		"gcc-O2-stripped": {Flags: []string{"-O2"}, LinkFlags: []string{"-s"}},
		"libc++":          libcxx("-O2"),
		"shared-libc++":   {Compiler: lab.Clang, Flags: []string{"-stdlib=libc++"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec.Sources = []string{"busy.cc"}
			program := lab.Build(t, spec)
			process := lab.Start(t, program)
			live := tlvtest.JSON(t, tlvtest.Attach(process), "exception")
			for _, records := range []tlvtest.Records{live, tlvtest.JSON(t, tlvtest.Core(program, process.Core(t)), "exception")} {
				for thread, want := range map[string]string{
					"handling": `"exception":{"type":"int","value":2},"state":"handled",` +
						`"others":[{"exception":{"type":"std::runtime_error","what":"first"},"state":"handled"}]}`,
					"rethrown":  `"exception":{"type":"std::logic_error","what":"kept"},"state":"handled"}`,
					"unwinding": `"exception":{"type":"std::runtime_error","what":"in flight"},"state":"thrown"}`,
					"finished":  `"exception":null}`,
				} {
					contains(t, records.Find(t, process.Reports.All(t, thread)[0].TID, "").Line, want)
				}
			}
		})
	}
}

func TestWhereThreadsAre(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"busy.cc"}}))
	target := tlvtest.Attach(process)
	contains(t, tlvtest.Text(t, target, "threads", "exception"), "report_park at report.h:", "pause)", `thrown   std::runtime_error: "in flight"`, "!finished  handled")
	type place struct{ Function, Module string }
	got := tlvtest.Decode[struct {
		place
		Program place
	}](t, tlvtest.JSON(t, target, "threads")[1])
	if got.Module != "libc.so.6" || got.Program != (place{"report_park", "busy"}) {
		t.Errorf("got %+v", got)
	}
}
