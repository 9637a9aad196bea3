package stacks

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

// eachVectorBuild runs a test on the program whose frames hold SVE vectors.
func eachVectorBuild(t *testing.T, linkFlags []string, test func(*testing.T, lab.Spec)) {
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(string(compiler)+level, func(t *testing.T) {
				t.Parallel()
				test(t, lab.Spec{
					Sources: []string{"vectors.c"}, Arch: lab.ARM64, Compiler: compiler,
					Flags: []string{level, "-march=armv8.2-a+sve"}, LinkFlags: linkFlags,
				})
			})
		}
	}
}

// lanes returns the JSON of n numbers.
func lanes(n int, first, step float64) string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = fmt.Sprint(first + float64(i)*step)
	}
	return "[" + strings.Join(numbers, ",") + "]"
}

// vectorLocals returns what each thread's frames hold, which depends on its vector length.
func vectorLocals(t *testing.T, s subject, spec lab.Spec) (all []expectation) {
	compiler, optimized := spec.Compiler, slices.Contains(spec.Flags, "-O2")
	is := "="
	if compiler == lab.Clang && optimized { // it loses track of a vector that is also in a register
		is = "?"
	}
	for _, report := range s.reports.All(t, "length") {
		stack, n := s.stacks[report.TID], int(report.Int(t))
		counted := lanes(n/4, float64(n), 1)
		if slices.Contains(s.reports.Named("frame signaled").TIDs(), report.TID) {
			all = append(all,
				expectation{in(t, stack, "handler", "print own"), "own=" + lanes(n/4, 11, 0)},
				expectation{in(t, stack, "signaled", "print kept"), "kept" + is + counted})
			if compiler == lab.Clang || !optimized { // gcc 12 gives a vector in a register no location
				all = append(all, expectation{in(t, stack, "faults", "args"), "live=" + counted})
			}
			continue
		}
		low, high := lanes(n/8, 1.5, 0), lanes(n/8, 2.5, 0)
		pair := map[lab.Compiler]string{lab.GCC: "[" + low + "," + high + "]", lab.Clang: strings.Replace(low+high, "][", ",", 1)}[compiler]
		all = append(all,
			expectation{in(t, stack, "holds", "print mine, counted, *pointer"), fmt.Sprintf("mine=%d counted%s%s *pointer=%[3]s", n+1, is, counted)},
			expectation{in(t, stack, "holds", "print three"), "three" + is + "[17,1" + strings.Repeat(",0", n/8-2) + "]"},
			expectation{in(t, stack, "holds", "print pair"), "pair=" + pair},
			expectation{in(t, stack, "grows", "print wide"), "wide=" + lanes(n/8, float64(n), 0)},
			expectation{in(t, stack, "plain", "print outer, bytes[15]"), fmt.Sprintf("outer=%d bytes[15]=7", 2*n)})
	}
	return all
}
