package usage

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestSearchingForNames(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]lab.Spec{
		"gcc":        {Flags: []string{"-O0"}},
		"type units": {Flags: []string{"-O0", "-fdebug-types-section"}},
		"clang":      {Flags: []string{"-O0"}, Compiler: lab.Clang},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec.Sources, spec.Name = []string{"requests.cc"}, "requests"
			attach := tlvtest.Attach(lab.Start(t, lab.Build(t, spec)))
			questions := [][2]string{
				{"vars ^lib::", "lib::detail::polish_count, lib::last_widget thread-local, lib::spare_widget"},
				{"info variables lib::v2::spare|^served$", "lib::spare_widget, served thread-local"},
				{"funcs (?i)POLISH", "lib::polish(int), lib::polish(lib::v2::widget&, lib::v2::shade)"},
				{"info func -module=libc.so ^pthread_getspecific$", "pthread_getspecific"},
				{"types -module=requests ^lib::", "lib::shade enum, lib::widget struct, lib::widget::part struct, lib::widget_id typedef"},
				{"info ty -module=requests ^box<long", "box<long> struct"},
				{"vars no_such_thing", ""},
				{"funcs (", "syntax"},
				{"vars -module=none", "no-symbol"},
				{"alias vars print", ""},
				{"info v ^long_box", "long_box"},
			}
			if name == "type units" { // gcc does not mark inline namespaces there
				questions[4] = [2]string{"types -module=requests widget$", "lib::v2::widget struct"}
			}
			var commands []string
			for _, question := range questions {
				commands = append(commands, question[0], "print 0")
			}
			values(t, attach, [][2]string{{"print &'lib::polish(int)' == &'lib::v2::polish(int)'", "true"}, {"print lib::polish", "ambiguous"}})
			var found []string
			for _, record := range tlvtest.JSON(t, attach, commands...) {
				if record.Expr == "" {
					r := tlvtest.Decode[struct{ Name, Parameters, Kind string }](t, record)
					found = append(found, strings.TrimSpace(strings.Replace(r.Name, "long int", "long", 1)+r.Parameters+" "+r.Kind+record.Error.Code))
					continue
				}
				if got := strings.Join(found, ", "); got != questions[0][1] {
					t.Errorf("%s gives %s, want %s", questions[0][0], got, questions[0][1])
				}
				questions, found = questions[1:], nil
			}
			if len(questions) > 0 {
				t.Errorf("no answer to %v", questions)
			}
		})
	}
}

func TestNamingAddresses(t *testing.T) {
	process, attach := startShards(t)
	total, y := process.Reports.Named("total")[0], process.Reports.Named("a::v2.y")[1]
	requireAll(t, tlvtest.Text(t, attach, fmt.Sprintf("info symbol %#x", total.Address+2), fmt.Sprintf("info sym %#x", y.Address), "info symbol main", "vars ^total$"),
		"total + 2 in ", "\na::v2 + 4 in ", fmt.Sprintf("thread %d's copy\nmain in ", y.TID), fmt.Sprintf("  %#x ", total.Address))
	requireAll(t, tlvtest.Text(t, attach, "info t", "info s"), "THREAD POINTER", "BUILD ID")
	values(t, attach, [][2]string{{"info symbol 8", "no-symbol"}, {"info proc", "syntax"}, {"thread all info types", "syntax"}})

	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", process.PID))
	if err != nil {
		t.Fatal(err)
	}
	records := tlvtest.JSON(t, attach, "info proc mappings")
	if lines := strings.Count(string(maps), "\n"); len(records) != lines {
		t.Errorf("%d mappings, want %d", len(records), lines)
	}
	for _, record := range records {
		m := tlvtest.Decode[struct{ Start, End, Permissions, Path string }](t, record)
		requireAll(t, string(maps), m.Start[2:]+"-", m.End[2:]+" "+m.Permissions, m.Path+"\n")
	}
}

func TestCompletingNames(t *testing.T) {
	process := lab.Start(t, requests(t))
	term := onTerminal(t, 200, nil, tlvtest.Attach(process)...)
	term.expect("(tlv) ")
	for _, step := range [][2]string{
		{"print lib::spa\t.weight\r", "9\r\n"},
		{"print last_wi\t\r", "5\r\n"},
		{"ptype lib::sha\t\r", "dark"},
		{"print sizeof(lib::widget::pa\t)\r", "4\r\n"},
		{"break lib::pol\t\r", "lib::polish"},
		{"label work served\r", "\n"},
		{"thread wo\t2 print served + 40\r", "42\r\n"},
		{"thread inl\t frame handle_r\t print ticket\r", "7\r\n"},
		{"thread 'GC T\t2' print serv\t + 50\r", "52\r\n"},
		{"thread work=3\t print $wo\t + 60\r", "63\r\n"},
		{"info pr\t\r", "PERMS"},
	} {
		if got := term.ask(step[0], step[1]); strings.Contains(got, "error") || strings.Contains(got, "pending") {
			t.Errorf("%q gives %s", step[0], got)
		}
	}
	term.press("exit\r")
	term.requireExit()
}
