package matrix

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestMatrix(t *testing.T) {
	t.Parallel()
	runMatrix(t, builds(lab.Native))
}

func runMatrix(t *testing.T, builds []build) {
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			program := b.compile(t)
			process := lab.Start(t, program)
			s := subject{t, b, process.Reports}
			offered := s.check(tlvtest.Attach(process), nil)
			if !testing.Short() {
				printListed(t, tlvtest.Attach(process))
			}
			if *gdb != "" {
				s.scoreGDB("-p", strconv.Itoa(process.PID))
			}
			if !t.Failed() && (!testing.Short() || b.isStatic() || b.name == "gcc-O2") {
				s.check(tlvtest.Core(program, process.Core(t)), offered)
			}
		})
	}
}

// decoys are unused variables that share a name with others. An optimizer leaves only their DWARF.
var decoys = []string{"'two.cc'::survivor", "c_decoys::rate_limit", "c_decoys::c_global"}

// A subject is a run of the fixture.
type subject struct {
	*testing.T
	build   build
	reports lab.Reports
}

// An offer is the spellings that tlv suggested. Together they must name all the reported variables.
type offer struct {
	spellings []string
	reports   lab.Reports
}

func (s subject) worker() int { return s.reports.Named("errno")[0].TID }

// names returns each reported name once.
func (s subject) names() []string {
	var names []string
	for _, report := range s.reports {
		if !slices.Contains(names, report.Name) {
			names = append(names, report.Name)
		}
	}
	return names
}

// check prints every name in every thread, and tries the spellings that an earlier run offered.
// It returns those that this run offers.
func (s subject) check(target []string, earlier []offer) []offer {
	var commands []string
	for _, name := range s.names() {
		commands = append(commands, "thread all print "+strings.TrimPrefix(name, "?"))
	}
	for _, decoy := range decoys {
		commands = append(commands, "print "+decoy)
	}
	for _, o := range earlier {
		for _, spelling := range o.spellings {
			commands = append(commands, fmt.Sprintf("thread %d print %s", s.worker(), spelling))
		}
	}
	records := tlvtest.JSON(s.T, target, append(commands, fmt.Sprintf("thread %d tls", s.worker()))...)
	listed := slices.IndexFunc(records, func(r tlvtest.Record) bool { return strings.Contains(r.Line, `"module":`) })
	if listed < 0 {
		s.Fatalf("tls listed nothing:\n%s", records)
	}
	printed := records[:listed]
	for _, o := range earlier {
		s.checkOffer(printed, o)
	}
	for _, decoy := range decoys {
		if got := printed.Find(s.T, 0, decoy); got.Value != nil && string(got.Value) != "0" {
			s.Errorf("a variable that is never written has another's value: %s", got.Line)
		}
	}
	offers := []offer{s.checkList(records[listed:])}
	for _, name := range s.names() {
		if name[0] == '?' {
			offers = append(offers, s.checkAmbiguous(name, printed))
		} else {
			s.checkValues(name, printed)
		}
	}
	return offers
}

func (s subject) checkValues(name string, printed tlvtest.Records) {
	reports := s.reports.Named(name)
	for _, got := range printed {
		if got.Expr != name {
			continue
		}
		at := slices.IndexFunc(reports, func(r lab.Report) bool { return r.TID == got.Thread })
		switch {
		case at < 0:
			if !s.matchesUnused(got) {
				s.Errorf("this thread has not used the variable, but tlv says %s", got.Line)
				return
			}
		case !agrees(got, reports[at]) || got.Note != "":
			s.Errorf("the program has %s at %#x, but tlv says %s", reports[at].Value, reports[at].Address, got.Line)
			return
		}
	}
	for _, report := range reports {
		printed.Find(s.T, report.TID, name)
	}
}

func agrees(got tlvtest.Record, want lab.Report) bool {
	return got.Address == fmt.Sprintf("%#x", want.Address) && string(got.Value) == want.Value
}

// matchesUnused checks a variable in a thread that has not touched it.
func (s subject) matchesUnused(got tlvtest.Record) bool {
	var note string
	if strings.Contains(got.Expr, "lazy") {
		note = "not-constructed"
	}
	switch {
	case got.Error.Code == "not-allocated":
		return s.build.isEmulated()
	case got.Error.Code == "unreadable": // through a null pointer
		return got.Note == note && (strings.Contains(got.Expr, "->") || got.Expr == "lazy::reference")
	case s.build.mayNoteNeedlessly(got.Expr):
		return got.Error.Code == ""
	default:
		return got.Error.Code == "" && got.Note == note
	}
}

func (s subject) checkAmbiguous(name string, printed tlvtest.Records) offer {
	got := printed.Find(s.T, s.worker(), strings.TrimPrefix(name, "?"))
	if got.Error.Code != "ambiguous" || got.Value != nil {
		s.Errorf("want ambiguous: %s", got.Line)
		return offer{}
	}
	_, list, found := strings.Cut(got.Error.Message, "use one of ")
	if !found {
		_, list, _ = strings.Cut(got.Error.Message, "use a symbol: ")
	}
	others := func(r lab.Report) bool { return r.TID != s.worker() }
	return offer{strings.Split(list, ", "), slices.DeleteFunc(s.reports.Named(name), others)}
}

// checkList requires the fixture's variables to be listed once each, with their types.
func (s subject) checkList(listed tlvtest.Records) offer {
	var o offer
	for _, got := range listed {
		module := tlvtest.Decode[struct{ Module string }](s.T, got).Module
		if !strings.Contains(module, "shapes") || got.Error.Code == "not-allocated" && s.build.isEmulated() {
			continue
		}
		if slices.Contains(o.spellings, got.Expr) || got.Error.Code != "" {
			s.Errorf("tls lists %s", got.Line)
		}
		// A static program has the C library's variables too.
		if got.Note == "no-debug-info" && !s.build.isStatic() {
			s.Errorf("tls lists no type: %s", got.Line)
		}
		o.spellings = append(o.spellings, got.Expr)
	}
	for _, name := range []string{"a::v1", "Shard::storage", "c_labeled", "tagged", "data_type_for_v<int>", "versioned::exported"} {
		if !slices.Contains(o.spellings, name) {
			s.Errorf("tls does not list %s", name)
		}
	}
	for _, report := range s.reports {
		isWhole := !strings.ContainsAny(report.Name[strings.LastIndexAny(report.Name, ":'")+1:], ".[>")
		isThreadLocal := !slices.ContainsFunc(s.reports, func(r lab.Report) bool { return r.TID != report.TID && r.Address == report.Address })
		if report.TID == s.worker() && isWhole && isThreadLocal && report.Name != "errno" {
			o.reports = append(o.reports, report)
		}
	}
	return o
}

func (s subject) checkOffer(printed tlvtest.Records, o offer) {
	var reached []string
	for _, spelling := range o.spellings {
		got := printed.Find(s.T, s.worker(), spelling)
		if got.Error.Code != "" {
			s.Errorf("tlv offered a spelling that fails: %s", got.Line)
		}
		reached = append(reached, got.Address)
	}
	for _, want := range o.reports {
		if !slices.Contains(reached, fmt.Sprintf("%#x", want.Address)) {
			s.Errorf("none of %d spellings, from %s on, reaches %s", len(o.spellings), o.spellings[0], want.Name)
		}
	}
}
