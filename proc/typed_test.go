package proc_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/proc"
)

func TestTypedResults(t *testing.T) {
	live, process := attach(t)
	matchTypedResults(t, live, process.Reports)
	equal(t, stopped(process), false)
	core := must(proc.OpenCoreContext(t.Context(), build(t).Path, process.Core(t), nil))
	defer core.Close()
	matchTypedResults(t, core, process.Reports)
}

func matchTypedResults(t *testing.T, target *proc.Target, reports lab.Reports) {
	t.Helper()
	ctx, want := t.Context(), reports[1]
	thread, modules := must(target.Thread(want.TID)), must(target.Modules())
	locals := map[string]proc.ThreadLocal{}
	for _, local := range must(thread.ThreadLocals(ctx)) {
		locals[local.Name] = local
	}
	hits := locals["hits"]
	equal(t, []any{hits.Module, hits.Size, hits.Value.String()}, []any{modules[0].Name, uint64(8), want.Value})
	is(t, failure(locals["plugin_hits"].Value.Int()), proc.ErrNotAllocated)

	if offset := want.Address - must(thread.BlockAddress(modules[0])); offset >= modules[0].TLSSize {
		t.Errorf("hits is at %#x in a block of %d bytes", offset, modules[0].TLSSize)
	}
	plugin := slices.IndexFunc(modules, func(m proc.Module) bool { return m.Name == locals["plugin_hits"].Module })
	is(t, failure(thread.BlockAddress(modules[plugin])), proc.ErrNotAllocated)
	is(t, failure(thread.BlockAddress(proc.Module{Path: "absent.so"})), proc.ErrNoSymbol)
	file, debugFile, err := target.ModuleFiles(ctx, modules[0])
	equal(t, []any{must(os.ReadFile(file)), debugFile, err}, []any{must(os.ReadFile(build(t).Path)), file, nil})

	first := must(target.Threads())[0]
	frames, registers := must(first.Stack(ctx, 0)), must(first.Registers(ctx))
	number := slices.IndexFunc(frames, func(f proc.Frame) bool { return f.Function == "main" })
	equal(t, []any{filepath.Base(frames[number].File), frames[number].Line, frames[number].Module}, []any{"shards.cc", 37, modules[0].Name})
	equal(t, len(must(first.Stack(ctx, 1))), 1)
	equal(t, registers["rip"]+registers["pc"], frames[0].PC)
	equal(t, registers["fs_base"]+registers["tpidr_el0"], must(first.ThreadPointer()))
	equal(t, must(proc.Snapshot(ctx, target, func() (int64, error) {
		argc, err := first.EvalInFrame(number, "argc")
		if err != nil {
			return 0, err
		}
		return argc.Int()
	})), int64(2))
}

func TestSnapshotReadsWhileTheProcessRuns(t *testing.T) {
	target, process := attach(t)
	thread := must(target.Threads())[1]
	ranStopped := must(proc.Snapshot(t.Context(), target, func() ([]any, error) {
		hits, err := thread.Eval("hits")
		return []any{hits.String(), stopped(process)}, err
	}))
	equal(t, ranStopped, []any{"101", false})

	// A write needs the process itself, and happens once.
	equal(t, must(proc.Snapshot(t.Context(), target, func() (bool, error) {
		return stopped(process), failure(thread.Eval("hits += 1"))
	})), true)
	equal(t, []any{must(thread.Eval("hits")).String(), stopped(process)}, []any{"102", false})
	is(t, failure(thread.EvalInFrame(1, "hits")), proc.ErrUnsupported)
}

func TestContextCancels(t *testing.T) {
	target, process := attach(t)
	thread := must(target.Threads())[1]
	ctx, cancel := context.WithCancel(t.Context())
	is(t, failure(proc.Snapshot(ctx, target, func() (int, error) {
		cancel()
		return 1, nil
	})), context.Canceled)
	is(t, failure(thread.EvalContext(ctx, "hits")), context.Canceled)
	is(t, failure(thread.ThreadLocals(ctx)), context.Canceled)
	is(t, failure(thread.Stack(ctx, 0)), context.Canceled)
	equal(t, []any{must(thread.EvalContext(t.Context(), "hits")).String(), stopped(process)}, []any{"101", false})
}
