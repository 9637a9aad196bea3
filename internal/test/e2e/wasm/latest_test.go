//go:build latest

package wasm

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestCooperativeWithLatestLLVM(t *testing.T) {
	dir := t.TempDir()
	lab.Tool(t, "testdata/remake", dir)
	testCooperative(t, dir)
}

func TestEmscripten(t *testing.T) {
	dir := t.TempDir()
	script := filepath.Join(dir, "program.js")
	lab.Tool(t, filepath.Join(lab.Root(), "scripts/emcc"), "-g", "-pthread", "-sPROXY_TO_PTHREAD", "-sDEFAULT_TO_CXX=0", "testdata/emscripten.c", "-o", script)
	h := (&host{module: filepath.Join(dir, "program.wasm")}).run(t, script)
	if len(h.reports) != 6 {
		t.Fatalf("three threads should report two values each, not %v", h.reports)
	}
	want := frameAt("stay", "emscripten.c", "for (reported++") + frameAt("work", "emscripten.c", "    stay();")
	for _, records := range h.liveAndDumped(t, h.reports, fmt.Sprintf("thread %d stack", h.reports[0].TID)) {
		requireText(t, stackIn(t, records), want)
	}
}
