package usage

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// swappedPlugin has a thread-local and a global that both hold value. Each such plugin has the same layout.
func swappedPlugin(t *testing.T, name string, value int, flags []string) string {
	source := fmt.Sprintf("__thread int local_%[1]s = %[2]d; int global_%[1]s = %[2]d; int touch(void) { return local_%[1]s; }", name, value)
	return lab.Build(t, lab.Spec{Text: map[string]string{name + ".c": source}, Name: name + ".so", Kind: lab.Library, Flags: flags}).Path
}

func TestTopNeverShowsAnotherPluginsValue(t *testing.T) {
	t.Parallel()
	samples := 300
	if lab.Native != lab.HostArch() { // emulation is slow, which also widens each race
		samples = 40
	}
	for name, flags := range map[string][]string{"usual": nil, "static and anonymous": {"-ftls-model=initial-exec", "-Wl,--build-id=none"}} {
		t.Run(name, func(t *testing.T) {
			process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"swapper.c"}}), swappedPlugin(t, "a", 1111, flags), swappedPlugin(t, "b", 2222, flags))
			cmd := tlvtest.Command(t, slices.Concat([]string{"top", strconv.Itoa(process.PID), "steady"},
				slices.Repeat([]string{"local_a", "global_a"}, 10), []string{"--json", "--interval", "0.001", "--count", strconv.Itoa(samples)})...)
			output, err := cmd.StdoutPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal("cannot start tlv", err)
			}
			answers := map[string]int{}
			for lines := bufio.NewScanner(output); lines.Scan(); {
				if len(answers) == 0 {
					process.Step(t)
				}
				record := tlvtest.Parse(t, lines.Text())[0]
				answers[record.Expr+" "+string(record.Value)+record.Error.Code]++
			}
			if err := cmd.Wait(); err != nil || answers["steady 7"] != samples || answers["local_a 1111"] == 0 || answers["global_a no-symbol"] == 0 {
				t.Errorf("top ends with %v, after %v", err, answers)
			}
			for _, variable := range []string{"local_a ", "global_a "} {
				for _, right := range []string{"1111", "no-symbol", "not-ready", "not-allocated"} {
					delete(answers, variable+right)
				}
			}
			if len(answers) != 1 {
				t.Errorf("the answers include %v", answers)
			}
		})
	}
}
