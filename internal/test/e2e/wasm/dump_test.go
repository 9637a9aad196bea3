package wasm

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// Users keep dumps, so these two files must never be remade. They are guest.c, and its dump
// with the roles idle, block and doze.
const sampleModule, sampleDump = "testdata/sample.wasm", "testdata/sample.dump"

func TestSampleDump(t *testing.T) {
	want := lab.Reports{
		{TID: 2, Name: "counter", Address: 0x20400, Value: "207"},
		{TID: 3, Name: "counter", Address: 0x20800, Value: "307"},
		{TID: 3, Name: "where.y", Address: 0x2080c, Value: "-22"},
	}
	// The standard sections are enough.
	for _, dump := range []string{sampleDump, rewrite(t, sampleDump, without("tlv"))} {
		records := tlvtest.JSON(t, []string{"core", sampleModule, dump}, tlvtest.PrintAll(want)...)
		records.Match(t, want)
		requireCode(t, records.Find(t, 1, "counter"), "not-ready", "")
	}
	// Address 0 is as readable as any other.
	requireCode(t, tlvtest.JSON(t, []string{"core", sampleModule, sampleDump}, "print ((int *)0)[1]")[0], "unreadable", "null pointer")
}

func TestDumpIsAValidModule(t *testing.T) {
	dump := t.TempDir() + "/dump"
	tlvtest.Text(t, start(t, threadedPIC.build(t), "block", "doze").attach(), "dump "+dump)
	lab.Tool(t, "node", "-e", "new WebAssembly.Module(fs.readFileSync(process.argv[1]))", dump)
}

// trapDump imitates Wasmtime: the memory in trimmed pieces, one instance, and one stack.
func trapDump(memory []byte, globals ...uint32) []byte {
	var data []byte
	pieces := 0
	for at := 0; at < len(memory); at += 4096 {
		if piece := bytes.TrimRight(memory[at:at+4096], "\x00"); len(piece) > 0 {
			data = append(wasmbin.AppendInt(append(data, 0, wasmbin.OpI32Const), int64(at)), wasmbin.OpEnd)
			data, pieces = wasmbin.AppendName(data, string(piece)), pieces+1
		}
	}
	values, instance := []byte{byte(len(globals))}, []byte{1, 0, 0, 1, 0, byte(len(globals))}
	for i, value := range globals {
		values = append(wasmbin.AppendInt(append(values, byte(wasmbin.I32), 1, wasmbin.OpI32Const), int64(value)), wasmbin.OpEnd)
		instance = append(instance, byte(i))
	}
	file := []byte(wasmbin.Header)
	for _, s := range []wasmbin.Section{
		{Name: "core", Body: []byte("\x00\x01m")},
		{ID: wasmbin.MemorySection, Body: []byte{1, 0, byte(len(memory) / wasmbin.PageSize)}},
		{ID: wasmbin.GlobalSection, Body: values},
		{ID: wasmbin.DataSection, Body: append(wasmbin.AppendUint(nil, pieces), data...)},
		{Name: "coremodules", Body: []byte("\x01\x00\x01m")},
		{Name: "coreinstances", Body: instance},
		{Name: "corestack", Body: []byte("\x00\x04main\x01\x00\x00\x04\x09\x02\x01\x7f\x7b\x00")},
	} {
		file = wasmbin.AppendSection(file, s)
	}
	return file
}

func TestThreadsFromTheRing(t *testing.T) {
	// With another name, the record has to be found by its links.
	for _, flag := range []string{"", "-DRECORD=undescribed"} {
		h := start(t, recipe{compile: atomics + flag, link: threaded.link}.build(t), "idle", "idle", "idle")
		image, static := must(os.ReadFile(h.image)), h.reports.Named("counter")[0].Address
		commands := append(tlvtest.PrintAll(h.reports), "threads")
		for dump, inferred := range map[string]int{h.image: 3, write(t, "trap", trapDump(image, 0x30000, uint32(static))): 2} {
			records := tlvtest.JSON(t, []string{"core", h.module, dump}, commands...)
			records.Match(t, h.reports)
			if n := strings.Count(records.String(), `"note":"inferred"`); n != inferred {
				t.Errorf("want %d inferred threads, but got\n%s", inferred, records)
			}
		}

		const secondsNext = 0x20400 + 24 + 8
		binary.LittleEndian.PutUint32(image[secondsNext:], 0xfffffff0)
		result := tlvtest.Run(t, []string{"--json", "core", h.module, write(t, "torn", image)}, commands...)
		tlvtest.Parse(t, result.Stdout).Match(t, h.of(1, 2))
		requireText(t, result.Stderr, "list of threads is broken")
	}
}

func TestUnthreadedImage(t *testing.T) {
	h := start(t, recipe{compile: atomics}.build(t), "idle")
	tlvtest.JSON(t, []string{"core", h.module, h.image}, tlvtest.PrintAll(h.reports)...).Match(t, h.reports)
}

func TestDumpsThatAreRefused(t *testing.T) {
	pic, page := threadedPIC.build(t), bytes.Repeat([]byte{1}, 2*wasmbin.PageSize)
	noData := rewrite(t, sampleDump, func(sections []wasmbin.Section) []wasmbin.Section {
		return slices.DeleteFunc(sections, func(s wasmbin.Section) bool { return s.ID == wasmbin.DataSection })
	})
	for reason, args := range map[string][]string{
		"the arguments are swapped":         {sampleDump, sampleModule},
		"swapped: testdata/sample.wasm is":  {write(t, "image", page), sampleModule},
		"tlv core MODULE":                   {sampleDump},
		"is a WebAssembly module, so run":   {sampleModule},
		"it is a module, not a coredump":    {sampleModule, sampleModule},
		"not a WebAssembly file":            {lab.Tlv(t), sampleDump},
		"it is an ELF file":                 {sampleModule, lab.Tlv(t)},
		"no such file":                      {sampleModule, "testdata/absent"},
		"neither a wasm coredump nor":       {sampleModule, "testdata/guest.c"},
		"Wasmtime leaves shared memory out": {sampleModule, noData},
		"damaged":                           {sampleModule, write(t, "short", must(os.ReadFile(sampleDump))[:500])},
		"the code or data differ":           {pic, sampleDump},
		"no instance has that module's":     {pic, write(t, "trap", trapDump(page, 1, 2))},
		"lacks that module's read-only":     {sampleModule, write(t, "image", page)},
		"does not record __memory_base":     {pic, write(t, "image", page)},
	} {
		requireRefusal(t, reason, append([]string{"core"}, args...)...)
	}
}
