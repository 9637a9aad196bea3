package matrix

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/test/lab"
)

var gdb = flag.String("gdb", "", "also count the answers of this gdb, for docs/support.md")

var gdbAnswer = regexp.MustCompile(`(?m)^\$\d+ = (?:\(.*\) @0x[0-9a-f]+: )?(-?\d+)$`)

// scoreGDB logs how gdb does on the main thread's thread-locals. It may use any spelling that it knows.
func (s subject) scoreGDB(target ...string) {
	var asked lab.Reports
	args := []string{"-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load safe-path /"}
	args = append(append(args, target...), "-ex", "set language c++")
	for _, name := range s.names() {
		reports := s.reports.Named(name)
		main := reports[len(reports)-1]
		if name[0] == '?' || len(reports) > 1 && reports[0].Address == main.Address {
			continue
		}
		asked = append(asked, main)
		args = append(args, "-ex", `echo \nnext\n`)
		for _, spelling := range gdbSpellings(name) {
			args = append(args, "-ex", "print "+spelling)
		}
	}
	outputs := strings.Split(lab.Run(s.T, lab.Command{Name: *gdb, Args: args}).Stdout, "\nnext\n")[1:]
	var right, wrong int
	refused := len(asked) - len(outputs) // it may crash
	for i, output := range outputs {
		switch answers := gdbAnswer.FindAllStringSubmatch(output, -1); {
		case slices.ContainsFunc(answers, func(answer []string) bool { return answer[1] == asked[i].Value }):
			right++
		case len(answers) > 0:
			wrong++
			s.Logf("gdb says that %s is %s, not %s", asked[i].Name, answers[0][1], asked[i].Value)
		default:
			refused++
		}
	}
	s.Logf("gdb: %d right, %d wrong, %d refused", right, wrong, refused)
}

// gdbSpellings adds the empty parameter list that gdb wants for a C++ function.
func gdbSpellings(name string) []string {
	variable, field, _ := strings.Cut(name, ".")
	at := strings.LastIndex(variable, "::")
	if at <= 0 || strings.Contains(name, "'") {
		return []string{name}
	}
	return []string{name, strings.TrimSuffix(fmt.Sprintf("'%s()%s'.%s", variable[:at], variable[at:], field), ".")}
}
