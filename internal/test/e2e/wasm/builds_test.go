package wasm

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestBuilds(t *testing.T) {
	threads, alone := []string{"block", "block"}, []string{"doze"}
	for name, c := range map[string]struct {
		recipe
		roles    []string
		nameless bool
	}{
		"DWARF 5":               {recipe{compile: atomics + "-gdwarf-5", link: threaded.link}, threads, false},
		"PIC, DWARF 4":          {recipe{compile: threadedPIC.compile + "-gdwarf-4", link: threadedPIC.link}, threads, false},
		"PIC, DWARF 5, no name": {recipe{compile: threadedPIC.compile + "-gdwarf-5", link: threadedPIC.link}, threads, true},
		"PIC linked in place":   {recipe{compile: threadedPIC.compile, link: threaded.link}, threads, false},
		"split DWARF":           {recipe{compile: atomics + "-gsplit-dwarf", link: threaded.link}, threads, false},
		"no atomics":            {recipe{compile: noAtomics}, alone, false},
		"mixed":                 {recipe{compile: atomics, plain: true}, alone, false},
		"mixed, no name":        {recipe{compile: atomics, plain: true}, alone, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			module := c.build(t)
			if c.nameless {
				module = rewrite(t, module, without("name"))
			}
			h := start(t, module, c.roles...)
			for _, records := range h.liveAndDumped(t, h.reports, "print discarded", "print discarded_too") {
				requireCode(t, records.Find(t, 0, "discarded"), "optimized-out", "discarded")
				requireCode(t, records.Find(t, 0, "discarded_too"), "optimized-out", "discarded")
			}
		})
	}
}

func TestBuildsThatCannotBeRead(t *testing.T) {
	split := recipe{compile: threadedPIC.compile + "-gsplit-dwarf", link: threadedPIC.link}.build(t)
	for _, record := range tlvtest.JSON(t, start(t, split, "block").attach(), "print counter", "print total") {
		requireCode(t, record, "unsupported", "-gsplit-dwarf")
	}

	h := start(t, recipe{compile: atomics + picCode, link: picLink}.build(t), "doze")
	records := tlvtest.JSON(t, h.attach(), "print counter", "print total")
	requireCode(t, records[0], "unsupported", "--shared-memory")
	total := h.reports[len(h.reports)-1:] // this link overwrites its name
	total[0].Name = "total"
	records.Match(t, total)

	requireRefusal(t, "wasm64", "inspect", recipe{compile: atomics + "--target=wasm64", link: "-mwasm64"}.build(t))
	requireRefusal(t, "component", "inspect", write(t, "component.wasm", []byte(wasmbin.Magic+"\x0d\x00\x01\x00")))
	requireRefusal(t, "link it first", "inspect", filepath.Join(filepath.Dir(split), "guest.o"))
	whole := must(os.ReadFile(split))
	requireRefusal(t, "damaged", "inspect", write(t, "short.wasm", whole[:len(whole)-1]))
}

func TestUnsharedMemoriesAreNotMixedUp(t *testing.T) {
	h := start(t, recipe{compile: atomics}.build(t), "doze", "doze")
	for _, records := range h.liveAndDumped(t, h.of(1)) {
		requireCode(t, records.Find(t, 2, "counter"), "unsupported", "a memory of its own")
	}
}

// linkTo returns a copy of a module whose DWARF is at a URL.
func linkTo(t *testing.T, module, url string) string {
	return rewrite(t, module, func(sections []wasmbin.Section) []wasmbin.Section {
		link := wasmbin.Section{Name: "external_debug_info", Body: wasmbin.AppendName(nil, url)}
		return append(without("name")(without(".debug")(sections)), link)
	})
}

func TestExternalDebugInfo(t *testing.T) {
	full := threaded.build(t)
	folder := []string{"--debug-dir", filepath.Dir(full)}
	h := start(t, linkTo(t, full, "https://tlv.invalid/debug/"+moduleName), "block", "block")
	tlvtest.JSON(t, slices.Concat(h.attach(), folder), tlvtest.PrintAll(h.reports)...).Match(t, h.reports)
	requireText(t, tlvtest.Run(t, h.attach(), "print counter").Stderr, "--debug-dir")

	beside := linkTo(t, full, "guest.debug.wasm")
	lab.Tool(t, "cp", full, filepath.Join(filepath.Dir(beside), "guest.debug.wasm"))
	requireText(t, inspect(t, beside), "counter")
	requireText(t, inspect(t, linkTo(t, full, "file:///"+moduleName), "--sysroot", filepath.Dir(full)), "counter")
	requireText(t, inspect(t, linkTo(t, threadedPIC.build(t), full)), "belongs to another build")
}

func TestInspect(t *testing.T) {
	module := recipe{compile: threadedPIC.compile, link: threadedPIC.link + "--export=__tls_align"}.build(t)
	requireText(t, inspect(t, module), "threading: shared memory", "52 bytes, aligned to 4", "position-independent", "{x: 1, label: 0x0, y: 2}")
	requireText(t, inspect(t, recipe{compile: atomics}.build(t)), "threading: none", "{x: 1, label: 0x0, y: 2}")
}
