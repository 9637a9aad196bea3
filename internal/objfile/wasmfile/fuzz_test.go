package wasmfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tlv/tlv/dwarfeval"
)

// FuzzModule requires that no module makes the reader panic, and that no location keeps a global.
func FuzzModule(f *testing.F) {
	samples, _ := filepath.Glob("../../test/e2e/wasm/testdata/*.wasm")
	if len(samples) == 0 {
		f.Fatal("the sample modules are missing")
	}
	for _, path := range samples {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, []byte("\xed\x03\x01\x00\x00\x00\x03\x04\x00\x00\x00\x22"))
	}
	f.Fuzz(func(t *testing.T, data, location []byte) {
		file, err := Parse("fuzz.wasm", data, Options{})
		if err != nil {
			return
		}
		file.Facts()
		file.FunctionAt(len(data) / 8)
		if address, constants := file.Constants(); constants != nil && file.ReadImage(address, make([]byte, len(constants))) != nil {
			t.Error("the read-only data cannot be read")
		}
		standard, _ := file.Standardize(location)
		for op, err := range dwarfeval.Decode(standard, format) {
			if err != nil || op.Opcode == dwarfeval.OpWASMLocation {
				t.Errorf("%x became %x", location, standard)
			}
		}
	})
}
