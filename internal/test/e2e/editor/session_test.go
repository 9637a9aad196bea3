package editor

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/google/go-dap"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestWatchingAThreadLocalStopsInALaterThread(t *testing.T) {
	t.Parallel()
	program, folder := shardProgram(t), t.TempDir()
	source := program.File("shard.c")
	c := open(t, "launch", object{
		"program": program.Path, "stopOnEntry": true, "cwd": folder, "env": object{"GREETING": "héllo"}, "commands": []string{"label shard shard"},
	})
	main := c.stopAfter("configurationDone", 0, "entry")
	equal(t, "threads at the entry", len(c.threads()), 1)
	stale := c.scope(main, 0, "Thread-locals")
	equal(t, "description", c.watch(stale, "hits"), "hits in every thread")

	c.do("continue", nil)
	stop := c.stop("data breakpoint")
	worker := stop.ThreadId
	equal(t, "text", stop.Text, fmt.Sprintf("thread %d wrote hits: 5 -> 47", worker))
	equal(t, "the second thread", c.threads()[1], dap.Thread{Id: worker, Name: fmt.Sprintf("%d worker shard=21", worker)})
	c.refused("variables", object{"variablesReference": stale}, "expired")
	equal(t, "frame 0", c.frame(worker, 0).Name, "record (inlined)")
	caller := c.frame(worker, 1)
	equal(t, "frame 1", []any{caller.Name, caller.Source.Path, caller.Line}, []any{"work", source, lineOf(source, "record")})
	equal(t, "doubled", c.row(c.scope(worker, 1, "Locals"), "doubled").Value, "42")
	equal(t, "id", c.row(c.scope(worker, 1, "Arguments"), "id").Value, "21")
	contains(t, fmt.Sprint(c.rows(c.scope(worker, 0, "Registers"), 0, 0)), c.frame(worker, 0).InstructionPointerReference)
	equal(t, "main's hits", c.row(c.scope(main, 0, "Thread-locals"), "hits").Value, "5")

	threadLocals := c.scope(worker, 2, "Thread-locals")
	contains(t, "hits shard inbox", c.rows(threadLocals, 2, 1)[0].Name) // the program's own come first
	hits := c.row(threadLocals, "hits")
	equal(t, "hits", hits.Value, "47")
	memory := decode[dap.ReadMemoryResponseBody](c.do("readMemory", object{"memoryReference": hits.MemoryReference, "count": 8}))
	equal(t, "memory", binary.LittleEndian.Uint64(must(base64.StdEncoding.DecodeString(memory.Data))), 47)
	equal(t, "at 0", decode[dap.ReadMemoryResponseBody](c.do("readMemory", object{"memoryReference": "0x0", "count": 8})).UnreadableBytes, 8)
	c.do("setVariable", object{"variablesReference": threadLocals, "name": "hits", "value": "shard + 100"})

	c.do("continue", nil)
	equal(t, "exit code", decode[dap.ExitedEventBody](c.await("exited")).ExitCode, 7)
	c.await("terminated")
	contains(t, c.output["stdout"], fmt.Sprintf("%d\thits\t%s\t121\n", worker, hits.MemoryReference))
	equal(t, "stderr", c.output["stderr"], "héllo from "+folder+"\n")
	c.refused("stackTrace", object{"threadId": main}, "exited with status 7")
	c.do("disconnect", nil)
	equal(t, "status", c.status(), 0)
}

func TestBreakpointsAndSteps(t *testing.T) {
	t.Parallel()
	program := shardProgram(t)
	// The editor has the source in another folder than it was compiled in.
	source := filepath.Join(t.TempDir(), "shard.c")
	if err := os.WriteFile(source, must(os.ReadFile(program.File("shard.c"))), 0o600); err != nil {
		t.Fatal(err)
	}
	c := open(t, "launch", object{
		"program": program.Path, "args": []string{"count"}, "substitutePath": []object{{"from": program.Dir, "to": filepath.Dir(source)}},
	})
	tick, sleep := lineOf(source, "tick"), lineOf(source, "sleep")
	set := c.setInFile(source,
		object{"line": tick, "condition": "round % 2 == 0", "hitCondition": "2"},
		object{"line": sleep, "logMessage": "round {round} of {shard + 6}"},
		object{"line": sleep, "logMessage": "{ticks = 0}"}, object{"line": tick, "hitCondition": "% 0"}, object{"line": -3})
	for i, b := range set {
		equal(t, fmt.Sprintf("verified of %+v", b), b.Verified, i < 2)
	}
	c.set("setFunctionBreakpoints", object{"name": "work"})

	worker := c.stopAfter("configurationDone", 0, "function breakpoint")
	c.watch(c.scope(worker, 0, "Locals"), "doubled")
	c.do("continue", nil)
	contains(t, c.stop("data breakpoint").Text, "-> 42")
	c.set("setDataBreakpoints")
	c.stopAfter("next", worker, "step")
	equal(t, "line after next", c.frame(worker, 0).Line, lineOf(source, "record"))
	c.stopAfter("stepIn", worker, "step")
	equal(t, "line after stepIn", c.frame(worker, 0).Line, lineOf(source, "write"))
	c.stopAfter("stepOut", worker, "step")
	before := c.frame(worker, 0)
	equal(t, "after stepOut", []any{before.Source.Path, before.Line}, []any{source, lineOf(source, "report")})
	c.do("next", object{"threadId": worker, "granularity": "instruction"})
	c.stop("step")
	after := c.frame(worker, 0)
	equal(t, "one instruction on", after.Line == before.Line && after.InstructionPointerReference > before.InstructionPointerReference, true)

	c.do("continue", nil)
	stop := c.stop("breakpoint")
	equal(t, "hit", stop.HitBreakpointIds, []int{set[0].Id})
	equal(t, "the second even round", c.evaluate(stop.ThreadId, "hover", "round"), "4")
	contains(t, c.output["console"], "round 1 of 6\nround 2 of 6\nround 3 of 6\n")

	again := c.stopAfter("restart", 0, "function breakpoint")
	equal(t, "a new thread", again != worker, true)
	c.do("terminate", nil)
	c.await("terminated")
	equal[error](t, "signaling the process", syscall.Kill(again, 0), syscall.ESRCH)
}

func TestPendingBreakpointIsVerifiedWhenItsLibraryLoads(t *testing.T) {
	t.Parallel()
	plugin := lab.Build(t, lab.Spec{Sources: []string{"plugin.c"}, Kind: lab.Library})
	source := plugin.File("plugin.c")
	c := open(t, "launch", object{"program": shardProgram(t).Path, "args": []string{"load", plugin.Path}})
	pending := c.setInFile(source, object{"line": lineOf(source, "plugin")})[0]
	equal(t, "verified", pending.Verified, false)
	c.do("configurationDone", nil)
	changed := decode[dap.BreakpointEventBody](c.await("breakpoint")).Breakpoint
	equal(t, "changed", changed, dap.Breakpoint{Id: pending.Id, Verified: true, Line: lineOf(source, "plugin")})
	c.stop("breakpoint")

	rows := c.rows(c.scope(c.threads()[1].Id, 0, "Thread-locals"), 3, 1) // before libc's, though loaded after
	equal(t, "the worker's copy", []string{rows[0].Name, rows[0].Value}, []string{"plugin_hits", "<not-allocated; initial image: 40>"})
}

func TestFatalSignalStopsAndThenKills(t *testing.T) {
	t.Parallel()
	c := open(t, "launch", object{"program": shardProgram(t).Path, "args": []string{"abort"}, "cwd": t.TempDir()})
	c.do("configurationDone", nil)
	equal(t, "signal", c.stop("exception").Text, "SIGABRT")
	c.do("continue", nil)
	equal(t, "exit code", decode[dap.ExitedEventBody](c.await("exited")).ExitCode, 134)
}

func TestRequestsWhileTheProcessRuns(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, shardProgram(t), "serve")
	c := open(t, "attach", object{"processId": strconv.Itoa(process.PID)})
	c.do("configurationDone", nil)
	equal(t, "threads", len(c.threads()), 3)
	c.refused("evaluate", object{"expression": "hits"}, "running")
	c.set("setFunctionBreakpoints", object{"name": "tick"})
	ticker := c.stop("function breakpoint").ThreadId
	c.set("setFunctionBreakpoints")
	c.do("continue", nil)
	equal(t, "paused", c.stopAfter("pause", ticker, "pause"), ticker)

	// This step waits for a line that never comes, so a change to the breakpoints has to end it.
	c.do("stepOut", object{"threadId": process.PID})
	c.set("setFunctionBreakpoints")
	c.stop("pause")
	c.refused("restart", nil, "launched")
}

func TestAnAttachedProcessIsLeftUnharmed(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, shardProgram(t), "serve")
	for _, end := range []func(*client){
		func(c *client) { c.do("disconnect", object{"terminateDebuggee": true}) },
		func(c *client) { c.do("terminate", nil); _ = c.to.Close() },
		func(c *client) { _ = c.to.Close() },
		func(c *client) { _ = c.tlv.Process.Signal(syscall.SIGTERM) },
	} {
		c := open(t, "attach", object{"pid": process.PID, "stopOnEntry": true})
		main := c.stopAfter("configurationDone", 0, "entry")
		hits := must(strconv.ParseInt(c.evaluate(main, "watch", "hits"), 10, 64))
		c.watch(c.scope(main, 0, "Thread-locals"), "hits")
		equal(t, "verified", c.set("setFunctionBreakpoints", object{"name": "tick", "condition": "round == 0"})[0].Verified, true)
		c.do("continue", nil)
		c.threads() // it is answered during the run
		end(c)
		c.status()
		// The process passes the breakpoint and writes the variable on its way to this report.
		equal(t, "hits", process.Step(t).Find(t, main, "hits").Int(t), hits+1)
	}
}

func TestCore(t *testing.T) {
	t.Parallel()
	program := shardProgram(t)
	process := lab.Start(t, program, "serve")
	want := process.Reports.Named("hits")[0]
	sysroot, core := process.Sysroot(t), process.CoreFrom(t, want.TID)
	c := start(t, "--sysroot", filepath.Join(sysroot, "absent"))
	c.refused("launch", object{"coreFile": core}, "absent is not a folder")
	c.open("launch", object{"coreFilePath": core, "program": program.Path, "sysroot": sysroot})
	equal(t, "crashed", c.stopAfter("configurationDone", 0, "exception"), want.TID)
	threadLocals := c.scope(want.TID, 1, "Thread-locals")
	hits := c.row(threadLocals, "hits")
	equal(t, "hits", []string{hits.Value, hits.MemoryReference}, []string{want.Value, fmt.Sprintf("%#x", want.Address)})
	c.refused("next", object{"threadId": want.TID}, "live")
	c.refused("setVariable", object{"variablesReference": threadLocals, "name": "hits", "value": "1"}, "")
	info := decode[dap.DataBreakpointInfoResponseBody](c.do("dataBreakpointInfo", object{"variablesReference": threadLocals, "name": "hits"}))
	equal(t, "dataId", info.DataId, nil)
}
