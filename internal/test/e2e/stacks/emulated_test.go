//go:build !extensions

package stacks

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var static = []string{"-static"}

// emulatedCore runs a static aarch64 program under qemu-user until it aborts. Such a core records
// neither thread pointers nor vector lengths.
func emulatedCore(t *testing.T, spec lab.Spec) subject {
	// The filter keeps the kernel's core of qemu itself small.
	const script = `ulimit -c unlimited; echo 0 >/proc/self/coredump_filter; qemu-aarch64 -s 1M "$1" abort; mv qemu_*.core guest`
	program, dir := lab.Build(t, spec), t.TempDir()
	var reports lab.Reports
	for line := range strings.Lines(lab.Run(t, lab.Command{Name: "sh", Args: []string{"-c", script, "sh", program.Path}, Dir: dir}).Stdout) {
		if report, ok := lab.ParseReport(strings.TrimSpace(line)); ok {
			reports = append(reports, report)
		}
	}
	return examine(t, tlvtest.Core(program, filepath.Join(dir, "guest")), reports)
}

func TestTagsInEmulatedCore(t *testing.T) {
	t.Parallel()
	checkTaggedPointers(t, emulatedCore(t, taggedSpec(static...)))
}

func TestTaggedSymbols(t *testing.T) {
	t.Parallel()
	s := emulatedCore(t, lab.Spec{
		Sources: []string{"hwasan.c"}, Arch: lab.ARM64, Compiler: lab.Clang,
		Flags: []string{"-fsanitize=hwaddress", "-fno-sanitize-link-runtime"}, LinkFlags: []string{"-static-pie"},
	})
	expect(t, s.target, []expectation{{"print counter, *to_counter, hidden, (long)to_counter>>56!=0", "counter=41 *to_counter=41 hidden=[5,6] (long)to_counter>>56!=0=true"}})
	if got := tlvtest.Text(t, s.target, "print %a to_counter, to_hidden"); !strings.Contains(got, "<counter>") || !strings.Contains(got, "<hidden+0x4>") {
		t.Errorf("the pointers are not named: %s", got)
	}
}

func TestVectorsOfUnknownLength(t *testing.T) {
	eachVectorBuild(t, static, func(t *testing.T, spec lab.Spec) {
		s := emulatedCore(t, spec)
		checkReportedFrames(t, s)
		wants := vectorLocals(t, s, spec)
		var commands, right []string
		for _, e := range wants {
			commands, right = append(commands, e.command), append(right, strings.Fields(e.want)...)
		}
		records := tlvtest.JSON(t, s.target, commands...)
		if len(records) != len(right) {
			t.Fatalf("want %d answers:\n%s", len(right), records)
		}
		for i, r := range records {
			// gcc's rules reveal the length. clang's do not need it, so only a signal frame does.
			explained := spec.Compiler == lab.Clang && strings.Contains(r.Error.Message, "SVE vector length")
			if !matches(answerOf(r), right[i]) && !explained {
				t.Errorf("want %s, got %s", right[i], r.Line)
			}
		}
	})
}

// Without frame pointers nothing tells the vector length, so the stack must end rather than skip a caller.
func TestVectorsWithoutFramePointers(t *testing.T) {
	t.Parallel()
	s := emulatedCore(t, lab.Spec{
		Sources: []string{"vectors.c"}, Arch: lab.ARM64, Flags: []string{"-O2", "-march=armv8.2-a+sve", "-fomit-frame-pointer"}, LinkFlags: static,
	})
	stack := s.stackOf("frame takes")
	if last := stack.Frames[len(stack.Frames)-1]; last.Function != "takes" || stack.Incomplete.Code != "unreadable" {
		t.Errorf("want a stack that ends at takes, with a reason: %+v", stack)
	}
}
