package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

// serverThreads is the least that a ceph-osd which has finished starting has.
const serverThreads = 40

// process is a program that the benchmark started, to be attached to.
type process struct {
	cmd     *exec.Cmd
	pid     string
	threads int
}

// start runs a program until it has at least the given number of threads and makes no more.
func (b *bench) start(threads int, name string, args ...string) (*process, error) {
	const interval, patience = 500 * time.Millisecond, time.Minute
	var messages bytes.Buffer
	p := &process{cmd: exec.CommandContext(b.ctx, name, args...)}
	p.cmd.Stderr = &messages
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.pid = strconv.Itoa(p.cmd.Process.Pid)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && b.ctx.Err() == nil; time.Sleep(interval) {
		tasks, _ := os.ReadDir("/proc/" + p.pid + "/task") // none, if it has ended
		if len(tasks) >= threads && len(tasks) == p.threads {
			return p, nil
		}
		p.threads = len(tasks)
	}
	p.kill()
	return nil, fmt.Errorf("%s has %d threads, not %d\n%s", name, p.threads, threads, &messages)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()
}

func (b *bench) livePart() error {
	root, err := b.ceph("root", runtime.GOARCH)
	if err != nil {
		return err
	}
	server, err := b.start(serverThreads, cephScript, "run")
	if err != nil {
		return err
	}
	defer server.kill()
	memory, err := os.Open("/proc/" + server.pid + "/mem")
	if err != nil {
		return err
	}
	defer memory.Close()
	o, err := b.newOracle(root, "--pid="+server.pid, memory)
	if err != nil {
		return err
	}
	printComparisonHeading(fmt.Sprintf("How long the live server's %d threads stand still", server.threads))
	var baseline sample
	questions := b.questions(o)
	if b.only == "" {
		questions = append(questions,
			question{"one thread", "print rocksdb::perf_level", "print rocksdb::perf_level", o.values(levelVariable, 1)},
			question{"stacks", "thread all stack", "thread apply all bt", inEachThread(server.threads, checkHasStack)})
	}
	for _, q := range questions {
		if baseline, err = b.measureGdb(b.pause(server), gdb(root, debugFiles(root), "--pid="+server.pid, q.gdb), baseline); err != nil {
			return err
		}
		if baseline.time == 0 && b.gdbMode != "none" {
			return fmt.Errorf("gdb did not stop the server:\n%s", baseline.output)
		}
		cold, warm, err := b.measureTlv(b.pause(server), []string{"attach", server.pid}, q)
		if err != nil {
			return err
		}
		mustReach := goal{ratio: 300}
		if q.name == "stacks" {
			mustReach = goal{} // the goal is for thread-locals; stacks stop each thread twice
		}
		b.compare(q.name+", cold", baseline, cold, mustReach)
		b.compare(q.name+", warm", baseline, warm, mustReach)
	}
	return nil
}

// compilePeer builds one of the C programs in testdata.
func (b *bench) compilePeer(name string) (string, error) {
	program := filepath.Join(b.scratch, name)
	compile := exec.CommandContext(b.ctx, "gcc", "-g", "-O2", "-pthread", "-o", program, "scripts/bench/testdata/"+name+".c")
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("gcc: %w\n%s", err, output)
	}
	return program, nil
}

func (b *bench) threadsPart() error {
	const goalEach, goalOfFloor = 20 * time.Microsecond, 1.25
	program, err := b.compilePeer("threads")
	if err != nil {
		return err
	}
	floor, err := b.compilePeer("floor")
	if err != nil {
		return err
	}
	printHeading("The pause for each thread, beside the kernel's floor", "Threads", "Floor", "tlv", "tlv ÷ floor", "Must reach", "Result")
	for _, threads := range []int{100, 1000, 5000} {
		least, own, err := b.pausesOf(program, floor, threads)
		if err != nil {
			return err
		}
		each := func(s sample) string { return fmt.Sprintf("%.1f µs", s.time.Seconds()*1e6/float64(threads)) }
		ratio := float64(own.time) / float64(least.time)
		printRow(strconv.Itoa(threads), each(least), each(own), fmt.Sprintf("%.2f", ratio), fmt.Sprintf("%v, or %g", goalEach, goalOfFloor),
			b.result(own.time <= goalEach*time.Duration(threads) || ratio <= goalOfFloor))
	}
	return nil
}

// pausesOf has the floor program and tlv take turns at pausing one process, so that both meet the same noise.
func (b *bench) pausesOf(program, floor string, threads int) (least, own sample, err error) {
	p, err := b.start(threads, program, strconv.Itoa(threads))
	if err != nil {
		return least, own, err
	}
	defer p.kill()
	floors, owns := make([]sample, b.runs), make([]sample, b.runs)
	for i := range b.runs {
		floors[i], err = b.pause(p)([]string{floor, p.pid})
		if err != nil {
			return least, own, err
		}
		if floors[i].output != fmt.Sprintln(threads) || floors[i].time == 0 {
			return least, own, fmt.Errorf("the floor program did not stop %d threads: it printed %q", threads, floors[i].output)
		}
		owns[i], err = b.ask(b.pause(p), []string{"attach", p.pid}, printing("", "counter", inEachThread(threads, checkCounter)))
		if err != nil {
			return least, own, err
		}
	}
	return typical(floors), typical(owns), nil
}
