package keys

import (
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var notAccessors = []string{
	"increments()", "counts_calls()", "doubles()", "adds_one()", "global()", "constant()", "with_argument()",
	"with_argument(1)", "dereferences()", "two_words()", "spins()", "getpid()",
}

func TestAccessors(t *testing.T) {
	hardened, descriptors, traditional := "-fcf-protection=full", "-mtls-dialect=gnu2", "-mtls-dialect=gnu"
	if lab.Native == lab.ARM64 {
		hardened, descriptors, traditional = "-mbranch-protection=pac-ret+leaf+bti", "-mtls-dialect=desc", "-mtls-dialect=trad"
	}
	hardened += " -fstack-protector-all "
	for name, c := range map[string]struct {
		spec      lab.Spec
		flags     string
		everyForm bool
	}{
		"local-exec":                      {flags: "-O2"},
		"local-exec, clang, hardened":     {spec: lab.Spec{Compiler: lab.Clang}, flags: hardened + "-O0"},
		"static musl":                     {spec: lab.Spec{Libc: lab.Musl}, flags: "-O0 -static"},
		"initial-exec, stripped":          {spec: lab.Spec{Kind: lab.Library}, flags: "-O2 -s -ftls-model=initial-exec -fno-plt"},
		"general-dynamic, hardened":       {spec: lab.Spec{Kind: lab.Library}, flags: hardened + "-O0 " + traditional, everyForm: true},
		"local-dynamic, stripped":         {spec: lab.Spec{Kind: lab.Library}, flags: "-O2 -s " + traditional},
		"descriptors, hardened, stripped": {spec: lab.Spec{Kind: lab.Library}, flags: hardened + "-O2 -s " + descriptors, everyForm: true},
		"clang, musl, stripped":           {spec: lab.Spec{Kind: lab.Library, Compiler: lab.Clang, Libc: lab.Musl}, flags: "-O0 -s"},
		"emulated":                        {spec: lab.Spec{Kind: lab.Library, Compiler: lab.Clang}, flags: "-O2 -femulated-tls"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := c.spec
			spec.Sources, spec.Flags = []string{"caller.c", "accessors.c"}, strings.Fields(c.flags)
			if spec.Kind == lab.Library {
				spec.Sources = spec.Sources[1:]
				spec = lab.Spec{Sources: []string{"caller.c"}, Libc: spec.Libc, Libraries: []*lab.Program{lab.Build(t, spec)}}
			}
			program := lab.Build(t, spec)
			process := lab.Start(t, program)
			check := func(t *testing.T, target []string) {
				records := tlvtest.JSON(t, target, printAll(process.Reports), "print "+strings.Join(notAccessors, ", "), "sum get_counter()")
				matchValues(t, records, process.Reports)
				for _, call := range notAccessors {
					if got := records.Find(t, 0, call); got.Error.Code != "unsupported" {
						t.Errorf("want a refusal, got %s", got.Line)
					}
				}
				if total := records[len(records)-1]; string(total.Value) != "201" {
					t.Errorf("want the total 201, got %s", total.Line)
				}
			}
			if c.everyForm {
				inEveryForm(t, program, process, check)
			} else {
				check(t, tlvtest.Attach(process))
			}
		})
	}
}
