package wasm

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestCooperative(t *testing.T) { testCooperative(t, "testdata") }

// testCooperative tests the modules that testdata/remake has put in a folder.
func testCooperative(t *testing.T, dir string) {
	plain, pic := filepath.Join(dir, "cooperative.wasm"), filepath.Join(dir, "cooperative-pic.wasm")
	for module, initial := range map[string]string{plain: "__init_tls_base: 0x10", pic: "__init_tls_base: set at start-up"} {
		text := inspect(t, module)
		requireText(t, text, "threading: cooperative", initial, "{x: 1, label: 0x0, y: 2}")
		// No thread runs on the static block, which therefore keeps the initial values.
		h := start(t, module, "task", "task", "task")
		for _, records := range h.liveAndDumped(t, h.reports, "threads") {
			if n := strings.Count(records.String(), `"note":"inferred"`); n != 3 {
				t.Errorf("want 3 inferred threads, but got\n%s", records)
			}
		}
		if text += tlvtest.Run(t, h.attach(), "threads").Stderr; strings.Contains(text, "208597") {
			t.Errorf("a false alarm:\n%s", text)
		}
	}

	buggy := rewrite(t, plain, withLinkerBug)
	requireText(t, inspect(t, buggy), "__init_tls_base: 0x0\n", "static block: 0x10", "pull request 208597")
	h := start(t, buggy, "starter", "task")
	if address := h.reports.Named("counter")[0].Address; address != 0 {
		t.Fatalf("the first thread has its counter at %#x", address)
	}
	result := tlvtest.Run(t, []string{"--json", "core", buggy, h.image}, tlvtest.PrintAll(h.reports)...)
	requireText(t, result.Stderr, "pull request 208597")
	imaged := tlvtest.Parse(t, result.Stdout)
	imaged.Match(t, h.reports)
	for _, records := range append(h.liveAndDumped(t, h.reports), imaged) {
		if at0, other := records.Find(t, 1, "counter"), records.Find(t, 2, "counter"); at0.Note != "zero-base" || other.Note != "" {
			t.Errorf("want a note on the first alone:\n%s\n%s", at0.Line, other.Line)
		}
	}
}

// withLinkerBug makes the first global, __init_tls_base, an immutable 0, as linkers once did.
func withLinkerBug(sections []wasmbin.Section) []wasmbin.Section {
	s := &sections[slices.IndexFunc(sections, func(s wasmbin.Section) bool { return s.ID == wasmbin.GlobalSection })]
	c := wasmbin.NewCursor(s.Body)
	count := c.Byte()
	c.Global()
	s.Body = append([]byte{count, byte(wasmbin.I32), 0, wasmbin.OpI32Const, 0, wasmbin.OpEnd}, c.Rest()...)
	return sections
}
