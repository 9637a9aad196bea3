package memory

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestUnknownAllocatorsAreSearchedRaw(t *testing.T) {
	flags := []string{"-fno-exceptions", "-fno-rtti"}
	check := func(t *testing.T, process *lab.Process) {
		last, holder := process.Reports.All(t, "last")[0], process.Reports.All(t, "holder")[0]
		find := fmt.Sprint("find ", holder.Value)
		all := ask(t, tlvtest.Attach(process), "objects ^item$", find, locate(last.Address))
		equal(t, "objects", decode[class](t, all["objects ^item$"]), []class{{Type: "item", Count: 500, Bytes: 500 * 24, Note: "may-be-freed"}})
		equal(t, "the holder", byAddress(decode[place](t, all[find]))[hex(holder.Address)].Note, "may-be-freed")
		equal(t, "the region", all.located(t, last.Address).Region, "mapping")
	}
	t.Run("musl", func(t *testing.T) {
		t.Parallel()
		process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"raw.cc"}, Libc: lab.Musl, Flags: flags}))
		check(t, process)
		equal(t, "heap", tlvtest.JSON(t, tlvtest.Attach(process), "heap")[0].Error.Code, "unsupported")
	})
	t.Run("between segments", func(t *testing.T) {
		t.Parallel()
		spec := lab.Spec{Sources: []string{"raw.cc"}, Libc: lab.Musl, Flags: append([]string{"-DIN_GAP"}, flags...), LinkFlags: []string{"-Wl,-z,max-page-size=0x200000"}}
		check(t, lab.Start(t, lab.Build(t, spec)))
	})
	for _, library := range []string{"libjemalloc.so.2", "libtcmalloc_minimal.so.4"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			check(t, startWith(t, lab.Build(t, lab.Spec{Sources: []string{"raw.cc"}, Flags: flags}), "LD_PRELOAD="+library))
		})
	}
}

func TestAReservationIsNeitherReadNorTouched(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"odd.c"}}), "reserved")
	touched := hex(process.Reports.All(t, "touched")[0].Address)
	all := ask(t, tlvtest.Attach(process), "find 0x7e57ab1e0002", "heap", "objects")
	equal(t, "the one word", byAddress(decode[place](t, all["find 0x7e57ab1e0002"]))[touched].Region, "mapping")
	equal(t, "pages that the scans touched", process.Step(t).All(t, "resident")[0].Value, "0")
}

func TestALongScanPausesOnlyIfAsked(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"odd.c"}}), "large")
	for command, want := range map[string][2]string{"heap": {"torn", "while the process runs"}, "heap -pause": {"", "while it is paused"}} {
		result := tlvtest.Run(t, append(tlvtest.Attach(process), "--json"), command)
		arenas := decode[arena](t, tlvtest.Parse(t, result.Stdout))
		equal(t, command, []any{arenas[0].Note, arenas[0].Free}, []any{want[0], process.Reports.All(t, "unused")[0].Int(t)})
		if !regexp.MustCompile(`reading 14\d\.\d MiB.* ` + want[1] + `.*dump FILE`).MatchString(result.Stderr) {
			t.Errorf("%s announces: %s", command, result.Stderr)
		}
	}
}

func TestRegistersAreSearched(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"odd.c"}}), "plain")
	places := decode[place](t, tlvtest.JSON(t, tlvtest.Attach(process), "find -limit=30 $sp"))
	if !slices.ContainsFunc(places, func(p place) bool {
		return p.Region == "register" && p.Thread == process.PID && strings.HasSuffix(p.Register, "sp")
	}) {
		t.Errorf("the stack pointer is not among %+v", places)
	}
}

func TestDumpsAndMistakes(t *testing.T) {
	t.Parallel()
	program := buildHeap(t, lab.Spec{})
	process, dir := lab.Start(t, program), t.TempDir()
	whole, small := filepath.Join(dir, "whole"), filepath.Join(dir, "small")
	tlvtest.Text(t, tlvtest.Attach(process), "dump "+whole, "dump -tls "+small)
	lab.Tool(t, "zstd", "-q", whole)
	checkHeap(t, tlvtest.Core(program, whole+".zst"), process.Reports)

	mistakes := map[string]string{
		"heap": "unreadable", "objects": "unreadable", "find": "syntax", "find 0": "unsupported", "find 9..3": "syntax", "find -width=3 1": "syntax",
		"find -width=1 300": "syntax", `find -string ""`: "syntax", `find "text"`: "syntax", "objects (": "syntax", "objects -pprof": "syntax",
		"objects reader -list": "syntax", "find 1 -limit=2": "syntax",
	}
	all := ask(t, tlvtest.Core(program, small), slices.Collect(maps.Keys(mistakes))...)
	for command, code := range mistakes {
		equal(t, command, all[command][0].Error.Code, code)
	}
}

func TestProfilesCompareTwoMoments(t *testing.T) {
	t.Parallel()
	process, dir := lab.Start(t, buildHeap(t, lab.Spec{})), t.TempDir()
	all, one, stacks := filepath.Join(dir, "all"), filepath.Join(dir, "one"), filepath.Join(dir, "stacks")
	tlvtest.Text(t, tlvtest.Attach(process), "objects -pprof "+all, fmt.Sprint("thread ", process.Reports.TIDs()[0], " objects -pprof ", one), "stack -pprof "+stacks)
	read := func(path string) *profile.Profile {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		p, err := profile.ParseData(data)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	counts := func(p *profile.Profile) map[string]int64 {
		byFunction := map[string]int64{}
		for _, sample := range p.Sample {
			for _, location := range sample.Location {
				byFunction[location.Line[0].Function.Name] += sample.Value[0]
			}
		}
		return byFunction
	}
	base := read(one)
	base.Scale(-1)
	difference, err := profile.Merge([]*profile.Profile{read(all), base})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "more readers", counts(difference)["db::reader"], 2001)
	equal(t, "threads in serve and main", []int64{counts(read(stacks))["serve"], counts(read(stacks))["main"]}, []int64{2, 1})
}
