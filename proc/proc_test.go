package proc_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/proc"
)

// TestMain keeps the library out of the user's cache. The lab's own cache stays where it is.
func TestMain(m *testing.M) {
	user, errUser := os.UserCacheDir()
	private, err := os.MkdirTemp("", "proc-cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(private)
	if os.Getenv("TLV_LAB_CACHE") == "" && errUser == nil {
		check(os.Setenv("TLV_LAB_CACHE", filepath.Join(user, "tlv-lab")))
	}
	check(errors.Join(os.Setenv("XDG_CACHE_HOME", private), os.Setenv("DEBUGINFOD_URLS", "")))
	m.Run()
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

func failure[T any](_ T, err error) error { return err }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func build(t *testing.T) *lab.Program {
	t.Helper()
	return lab.Build(t, lab.Spec{Sources: []string{"shards.cc"}})
}

func attach(t *testing.T) (*proc.Target, *lab.Process) {
	t.Helper()
	// The traditional dialect makes the loader allocate the plugin's block on first use, on arm64 too.
	dialect := map[lab.Arch]string{lab.AMD64: "-mtls-dialect=gnu", lab.ARM64: "-mtls-dialect=trad"}[lab.Native]
	plugin := lab.Build(t, lab.Spec{Sources: []string{"plugin.c"}, Kind: lab.Library, Flags: []string{dialect}})
	process := lab.Start(t, build(t), plugin.Path)
	target := must(proc.Attach(process.PID, nil))
	t.Cleanup(func() { check(target.Close()) })
	return target, process
}

func stopped(process *lab.Process) bool {
	return strings.Contains(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID)))), "tracing stop")
}

func matchReports(t *testing.T, target *proc.Target, reports lab.Reports) {
	t.Helper()
	equal(t, len(must(target.Threads())), len(reports))
	for _, want := range reports {
		thread := must(target.Thread(want.TID))
		hits := must(thread.Eval("hits"))
		addr, _ := hits.Address()
		equal(t, []any{must(hits.Int()), addr, hits.Type()[:4]}, []any{want.Int(t), want.Address, "long"})
		equal(t, must(target.ValueAt(addr, "long")).String(), want.Value)
		if distance := int64(addr - must(thread.ThreadPointer())); distance < -4096 || distance > 4096 {
			t.Errorf("hits is %d bytes from the thread pointer", distance)
		}
		var first [1]byte
		check(target.ReadMemory(addr, first[:]))
		equal(t, int64(first[0]), want.Int(t))
	}
	threads := must(target.Threads())
	equal(t, must(threads[0].Eval("plugin_hits")).String(), "5")
	is(t, failure(threads[1].Eval("plugin_hits")), proc.ErrNotAllocated)
	equal(t, filepath.Base(must(target.Modules())[0].Path), "shards")
}

func TestAttachAndCore(t *testing.T) {
	target, process := attach(t)
	matchReports(t, target, process.Reports)
	equal(t, stopped(process), false)
	check(target.Pause(t.Context()))
	must(target.Command(t.Context(), "print hits"))
	equal(t, stopped(process), true)
	check(target.Resume())
	must(target.Command(t.Context(), "print hits"))
	equal(t, stopped(process), false)

	thread := must(target.Threads())[1]
	hits := must(thread.Eval("hits"))
	check(target.Pause(t.Context()))
	check(target.Close())
	equal(t, stopped(process), false)
	for _, err := range []error{failure(hits.Int()), failure(thread.Eval("hits")), failure(target.Threads()), target.Resume()} {
		is(t, err, fs.ErrClosed)
	}

	core := must(proc.OpenCore(build(t).Path, process.Core(t), nil))
	defer core.Close()
	check(core.Pause(t.Context()))
	matchReports(t, core, process.Reports)
	is(t, must(must(core.Threads())[0].Eval("hits")).Set(1), proc.ErrUnsupported)
	is(t, failure(core.Continue(t.Context())), proc.ErrUnsupported)
}

func TestValues(t *testing.T) {
	target, _ := attach(t)
	threads := must(target.Threads())
	engine := must(threads[1].Eval("engine"))
	member := func(name string) proc.Value { return must(engine.Member(name)) }
	equal(t, threads[1].Name(), "worker-1")
	equal(t, must(engine.MemberNames()), []string{"big", "load", "name", "names", "queue", "span"})
	equal(t, []any{must(member("big").Uint()), must(member("load").Float()), must(member("name").Text()), must(engine.Bool())},
		[]any{^uint64(0), 0.5, "abc", true})
	equal(t, must(member("queue").TemplateArguments())[1], "4")
	equal(t, must(member("name").Bytes())[:4], []byte("abc\x00"))
	equal(t, must(must(must(engine.Cast("char *")).Deref()).Cast("unsigned char")).String()[:3], "255")
	equal(t, string(must(json.Marshal(member("span")))), `{"low":3,"high":8}`)

	check(must(member("span").Member("low")).Set(4))
	equal(t, member("span").String(), "{low: 4, high: 8}")
	equal(t, must(threads[2].Eval("own.span.low")).String(), "3")

	is(t, failure(engine.Member("absent")), proc.ErrNoSymbol)
	is(t, failure(threads[0].Eval("1 +")), proc.ErrSyntax)
	is(t, failure(must(target.ValueAt(16, "int")).Int()), proc.ErrUnreadable)
	is(t, failure(json.Marshal(must(threads[0].Eval("wide")))), proc.ErrUnsupported)
	is(t, failure(engine.Index(struct{}{})), proc.ErrSyntax)
	for _, err := range []error{failure(member("big").Int()), failure(proc.Value{}.Len()), engine.Set(proc.Value{})} {
		equal(t, err != nil, true)
	}
}

func TestPrinters(t *testing.T) {
	target, _ := attach(t)
	number := func(v proc.Value, name string) int { return int(must(must(v.Member(name)).Int())) }
	check(target.DefinePrinter("stack", func(v proc.Value) (any, error) {
		return proc.Sequence{Len: number(v, "used"), At: func(i int) (any, error) { return must(v.Member("items")).Index(i) }}, nil
	}))
	check(target.DefinePrinter("range", func(v proc.Value) (any, error) {
		return map[string]any{"length": number(v, "high") - number(v, "low")}, nil
	}))
	check(target.DefinePrinter("table", func(v proc.Value) (any, error) {
		return []proc.Entry{{Key: must(must(v.Member("keys")).Index(1)), Value: must(must(v.Member("names")).Index(1))}}, nil
	}))
	eval := func(expression string) proc.Value { return must(must(target.Threads())[0].Eval(expression)) }
	var seen []string
	for element, err := range eval("own.queue").Elements() {
		seen = append(seen, must(element, err).String())
	}
	for entry, err := range eval("own.names").Entries() {
		seen = append(seen, must(entry, err).Key.String(), must(entry.Value.Text()))
	}
	equal(t, seen, []string{"5", "6", "7", "2", "two"})
	equal(t, must(must(eval("own.names").Index(2)).Text()), "two")
	equal(t, must(eval("own.queue").Len()), 3)
	equal(t, eval("own.queue.size() + own.span.length").String(), "8")
	equal(t, eval("own.span").Raw().String(), "{low: 3, high: 8}")
}

func TestCommandsAndScripts(t *testing.T) {
	target, process := attach(t)
	ctx, runs := t.Context(), 0
	check(target.DefineCommand("census", "Count threads.", func(ctx context.Context, threads []*proc.Thread, args string) ([]any, error) {
		runs++
		inner, err := target.Command(ctx, "print hits")
		return []any{map[string]any{"args": args, "inner": len(inner), "stopped": stopped(process), "threads": len(threads)}}, err
	}))
	equal(t, fmt.Sprintf("%s", must(target.Command(ctx, "thread worker-* census x"))), `[{"args":"x","inner":1,"stopped":true,"threads":2}]`)
	equal(t, []any{runs, stopped(process)}, []any{1, false})

	equal(t, len(must(target.Command(ctx, "thread all print plugin_hits"))), 3)
	records, err := target.Command(ctx, "thread all print absent")
	is(t, err, proc.ErrNoSymbol)
	equal(t, len(records), 3)

	path := filepath.Join(t.TempDir(), "a script.star")
	check(os.WriteFile(path, []byte("def main(expr): emit(value = eval(expr), threads = run('census')[0]['threads'])"), 0o600))
	equal(t, fmt.Sprintf("%s", must(target.RunScript(ctx, path, "hits + 1"))), `[{"value":101,"threads":3}]`)
	is(t, failure(target.RunScript(ctx, path, "absent")), proc.ErrNoSymbol)

	ended, cancel := context.WithCancel(ctx)
	cancel()
	is(t, failure(target.Command(ended, "print hits")), context.Canceled)
}

func TestTheDetachCommandLetsGo(t *testing.T) {
	target, process := attach(t)
	check(target.Pause(t.Context()))
	must(target.Command(t.Context(), "detach"))
	equal(t, stopped(process), false)
}

func TestLaunch(t *testing.T) {
	target := must(proc.Launch(build(t).Path, nil, nil))
	defer target.Close()
	id := must(target.Break("announce"))
	for n := range int64(3) {
		stop := must(target.Continue(t.Context()))
		equal(t, []any{stop.Reason, stop.Breakpoint}, []any{"breakpoint", id})
		equal(t, []int64{must(must(stop.Thread.Eval("hits")).Int()), must(must(stop.Thread.Eval("n")).Int())}, []int64{100 + n, n})
	}
	equal(t, must(target.Continue(t.Context())), proc.Stop{Reason: "exited", ExitCode: 7})
	if _, err := target.Threads(); err == nil || !strings.Contains(err.Error(), "exited") {
		t.Errorf("the threads of a process that has exited: %v", err)
	}
}
