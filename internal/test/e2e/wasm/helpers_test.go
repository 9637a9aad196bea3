package wasm

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// A recipe is the flags for one build of the guest.
type recipe struct {
	compile, link string
	// plain adds plain.c, compiled without atomics.
	plain bool
}

const (
	atomics    = "-matomics -mbulk-memory "
	picCode    = "-fPIC -fvisibility=hidden "
	shared     = "--shared-memory --export=__wasm_init_tls "
	ownStack   = "--export=__stack_pointer "
	picLink    = "--experimental-pic -pie "
	noAtomics  = "-mno-atomics -mno-bulk-memory "
	moduleName = "guest.wasm"
)

var (
	threaded    = recipe{compile: atomics, link: shared + ownStack}
	threadedPIC = recipe{compile: atomics + picCode, link: shared + picLink}
)

func (r recipe) build(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	var objects []string
	compile := func(name, flags string) {
		objects = append(objects, filepath.Join(dir, name+".o"))
		lab.Tool(t, "clang", append(strings.Fields("--target=wasm32 -g -O1 -c "+flags), "testdata/"+name+".c", "-o", objects[len(objects)-1])...)
	}
	if r.plain {
		compile("plain", noAtomics)
		r.compile += " -DPLAIN"
	}
	compile("guest", r.compile)
	path := filepath.Join(dir, moduleName)
	flags := strings.Fields("--no-entry --import-memory --max-memory=1048576 " + r.link)
	lab.Tool(t, "wasm-ld-22", slices.Concat(flags, objects, []string{"-o", path})...)
	return path
}

// A host is a Node process that runs a guest.
type host struct {
	module, url, image string
	reports            lab.Reports

	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Scanner
}

// start runs a module with threads in the roles that host.mjs describes.
func start(t *testing.T, module string, roles ...string) *host {
	t.Helper()
	h := &host{module: module, image: filepath.Join(t.TempDir(), "image")}
	return h.run(t, append([]string{"testdata/host.mjs", module, h.image}, roles...)...)
}

// run starts Node, and collects the reports that come before "ready".
func (h *host) run(t *testing.T, arguments ...string) *host {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	h.cmd = exec.CommandContext(ctx, "node", append([]string{"--inspect=127.0.0.1:0"}, arguments...)...)
	h.cmd.Env = append(os.Environ(), fmt.Sprint("SHARED=", must(wasmfile.Open(h.module, wasmfile.Options{})).Memory().Shared))
	h.input, h.output = must(h.cmd.StdinPipe()), bufio.NewScanner(must(h.cmd.StdoutPipe()))
	h.cmd.Stderr = h.cmd.Stdout
	if err := h.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		_ = h.cmd.Wait() // it was killed
	})
	for _, line := range h.await(t, "ready") {
		var report lab.Report
		if url, ok := strings.CutPrefix(line, "Debugger listening on "); ok {
			h.url = url
		} else if json.Unmarshal([]byte(line), &report) == nil {
			h.reports = append(h.reports, report)
		}
	}
	return h
}

// await returns the lines before the wanted one.
func (h *host) await(t *testing.T, want string) (lines []string) {
	t.Helper()
	for h.output.Scan() {
		if h.output.Text() == want {
			return lines
		}
		lines = append(lines, h.output.Text())
	}
	t.Fatalf("the host ended before it said %q:\n%s", want, strings.Join(lines, "\n"))
	return nil
}

// requireRunning makes every thread run some code, idle ones too.
func (h *host) requireRunning(t *testing.T) {
	t.Helper()
	must(io.WriteString(h.input, "\n"))
	h.await(t, "alive")
}

func (h *host) attach() []string { return []string{"attach", h.url} }

// of returns the reports of some threads.
func (h *host) of(ids ...int) lab.Reports {
	return slices.DeleteFunc(slices.Clone(h.reports), func(r lab.Report) bool { return !slices.Contains(ids, r.TID) })
}

// liveAndDumped runs the same commands, after those that print all reports, on the process
// and on its dump. Both must agree with the reports.
func (h *host) liveAndDumped(t *testing.T, want lab.Reports, commands ...string) []tlvtest.Records {
	t.Helper()
	dump := filepath.Join(t.TempDir(), "dump")
	commands = append(tlvtest.PrintAll(want), commands...)
	live := tlvtest.JSON(t, h.attach(), append(commands, "dump "+dump)...)
	live.Match(t, want)
	dumped := tlvtest.JSON(t, []string{"core", h.module, dump}, commands...)
	dumped.Match(t, want)
	return []tlvtest.Records{live, dumped}
}

// rewrite returns a copy of a file whose sections have been edited.
func rewrite(t *testing.T, path string, edit func([]wasmbin.Section) []wasmbin.Section) string {
	t.Helper()
	data := []byte(wasmbin.Header)
	for _, s := range edit(must(wasmbin.Sections(must(os.ReadFile(path))))) {
		data = wasmbin.AppendSection(data, s)
	}
	return write(t, filepath.Base(path), data)
}

// without drops the custom sections whose names have a prefix.
func without(prefix string) func([]wasmbin.Section) []wasmbin.Section {
	return func(sections []wasmbin.Section) []wasmbin.Section {
		return slices.DeleteFunc(sections, func(s wasmbin.Section) bool { return strings.HasPrefix(s.Name, prefix) })
	}
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func requireCode(t *testing.T, record tlvtest.Record, code, mention string) {
	t.Helper()
	if record.Error.Code != code || record.Value != nil || !strings.Contains(record.Error.Message, mention) {
		t.Errorf("want %s, mentioning %q, but got %s", code, mention, record.Line)
	}
}

func requireText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// requireRefusal requires that tlv does not open a target, and says why.
func requireRefusal(t *testing.T, reason string, args ...string) {
	t.Helper()
	result := tlvtest.Finish(t, tlvtest.Command(t, args...))
	if result.Status != 2 || !strings.Contains(result.Stderr, reason) {
		t.Errorf("tlv %v: want status 2 and %q, but got %d:\n%s", args, reason, result.Status, result.Stderr)
	}
}

func inspect(t *testing.T, args ...string) string {
	t.Helper()
	result := tlvtest.Finish(t, tlvtest.Command(t, append([]string{"inspect"}, args...)...))
	return result.Stdout + result.Stderr
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
