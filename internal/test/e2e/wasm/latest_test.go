//go:build latest

package wasm

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestCooperativeWithLatestLLVM(t *testing.T) {
	dir := t.TempDir()
	lab.Tool(t, "testdata/remake", dir)
	testCooperative(t, dir)
}
