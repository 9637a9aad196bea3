package main

import (
	"debug/elf"
	"fmt"
	"os"
)

// arm64Core is the server's core, with the files that it was running.
type arm64Core struct {
	root, path string
	// stacks holds each thread's return addresses, as gdb finds them.
	stacks map[int][]uint64
}

func (b *bench) openCore() (c arm64Core, err error) {
	if c.root, err = b.ceph("root", "arm64"); err != nil {
		return c, err
	}
	if c.path, err = b.ceph("core"); err != nil {
		return c, err
	}
	// Without debug files gdb is quick, and adds no frames for inlining or tail calls.
	traces, err := b.wallTime(gdb(c.root, os.DevNull, "--core="+c.path, "thread apply all bt"))
	if err != nil {
		return c, err
	}
	if c.stacks = parseBacktraces(traces.output); len(c.stacks) < serverThreads {
		return c, fmt.Errorf("gdb finds only %d threads in %s", len(c.stacks), c.path)
	}
	return c, nil
}

func (b *bench) corePart() error {
	c, err := b.openCore()
	if err != nil {
		return err
	}
	file, err := elf.Open(c.path)
	if err != nil {
		return err
	}
	defer file.Close()
	o, err := b.newOracle(c.root, "--core="+c.path, coreMemory{file})
	if err != nil {
		return err
	}
	printComparisonHeading(fmt.Sprintf("Thread-locals from an arm64 core with %d threads: wall time and peak memory", len(c.stacks)))
	return b.compareOnCore(c, b.questions(o), goal{4, 600}, goal{100, 100})
}

func (b *bench) stackPart() error {
	c, err := b.openCore()
	if err != nil {
		return err
	}
	printComparisonHeading("Every thread's stack from that core, with the same return addresses as gdb's")
	agree := always(func(output string) error { return checkStacks(output, c.stacks) })
	return b.compareOnCore(c, []question{{"stacks", "thread all stack", "thread apply all bt", agree}}, goal{ratio: 4}, goal{ratio: 50})
}

func (b *bench) compareOnCore(c arm64Core, questions []question, firstGoal, laterGoal goal) (err error) {
	var baseline sample
	for _, q := range questions {
		if baseline, err = b.measureGdb(b.wallTime, gdb(c.root, debugFiles(c.root), "--core="+c.path, q.gdb), baseline); err != nil {
			return err
		}
		first, later, err := b.measureTlv(b.wallTime, []string{"core", "--sysroot", c.root, c.path}, q)
		if err != nil {
			return err
		}
		b.compare(q.name+", first run", baseline, first, firstGoal)
		mustReach := laterGoal
		if q.name == "tls" {
			mustReach.ratio = 0 // the ratio is set for one thread-local, and this reads them all
		}
		b.compare(q.name+", later", baseline, later, mustReach)
	}
	return nil
}
