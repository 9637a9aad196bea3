package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// arm64Core is the server's core, with the files that it was running.
type arm64Core struct {
	root, path string
	// stacks holds each thread's return addresses, as gdb finds them.
	stacks map[int][]uint64
}

func (b *bench) openCore() (c arm64Core, err error) {
	c.root, err = b.ceph("root", "arm64")
	if err != nil {
		return c, err
	}
	c.path, err = b.ceph("core")
	if err != nil {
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

// openQuestions returns the core, and the questions about its thread-locals. They can be asked until file is closed.
func (b *bench) openQuestions() (c arm64Core, questions []question, file *elf.File, err error) {
	c, err = b.openCore()
	if err != nil {
		return c, nil, nil, err
	}
	file, err = elf.Open(c.path)
	if err != nil {
		return c, nil, nil, err
	}
	o, err := b.newOracle(c.root, "--core="+c.path, coreMemory{file})
	if err != nil {
		return c, nil, nil, errors.Join(err, file.Close())
	}
	return c, b.questions(o), file, nil
}

func (b *bench) corePart() error {
	c, questions, file, err := b.openQuestions()
	if err != nil {
		return err
	}
	defer file.Close()
	printComparisonHeading(fmt.Sprintf("Thread-locals from an arm64 core with %d threads: wall time and peak memory", len(c.stacks)))
	firstGoal := goal{12, 150}
	baseline, err := b.compareOnCore(c, questions, firstGoal, goal{400, 50})
	if err != nil {
		return err
	}
	last := questions[len(questions)-1]
	uncached, err := b.measureUncached(c.tlvArgs(), last)
	if err != nil {
		return err
	}
	b.compare(last.name+", no cache", baseline, uncached, firstGoal)
	return b.cacheSize(c, append(questions, c.stacksQuestion()))
}

// cacheSize asks the questions one after the other, starting with an empty cache.
func (b *bench) cacheSize(c arm64Core, questions []question) error {
	const underMB = 100
	if err := os.RemoveAll(b.cache()); err != nil {
		return err
	}
	for _, q := range questions {
		if _, err := b.ask(b.wallTime, c.tlvArgs(), q); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(filepath.Join(b.cache(), "tlv"))
	if err != nil {
		return err
	}
	var size int64
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
	}
	printHeading("The cache after those questions and the stacks", "Size", "Must reach", "Result")
	printRow(fmt.Sprintf("%d MB", size>>20), goal{underMB: underMB}.String(), b.result(size>>20 < underMB))
	return nil
}

func (b *bench) zstdPart() error {
	c, questions, file, err := b.openQuestions()
	if err != nil {
		return err
	}
	defer file.Close()
	c.root, err = b.ceph("zstd")
	if err != nil {
		return err
	}
	printComparisonHeading("The same with the debug information stored with zstd")
	if _, err := b.compareOnCore(c, questions, goal{4, 600}, goal{100, 100}); err != nil {
		return err
	}
	return b.cacheSize(c, append(questions, c.stacksQuestion()))
}

func (c arm64Core) tlvArgs() []string { return []string{"core", "--sysroot", c.root, c.path} }

func (c arm64Core) stacksQuestion() question {
	agree := always(func(output string) error { return checkStacks(output, c.stacks) })
	return question{"stacks", "thread all stack", "thread apply all bt", agree}
}

func (b *bench) stackPart() error {
	c, err := b.openCore()
	if err != nil {
		return err
	}
	printComparisonHeading("Every thread's stack from that core, with the same return addresses as gdb's")
	_, err = b.compareOnCore(c, []question{c.stacksQuestion()}, goal{ratio: 4}, goal{ratio: 50})
	return err
}

// compareOnCore returns gdb's last sample.
func (b *bench) compareOnCore(c arm64Core, questions []question, firstGoal, laterGoal goal) (baseline sample, err error) {
	for _, q := range questions {
		baseline, err = b.measureGdb(b.wallTime, gdb(c.root, debugFiles(c.root), "--core="+c.path, q.gdb), baseline)
		if err != nil {
			return baseline, err
		}
		first, later, err := b.measureTlv(b.wallTime, c.tlvArgs(), q)
		if err != nil {
			return baseline, err
		}
		b.compare(q.name+", first run", baseline, first, firstGoal)
		mustReach := laterGoal
		if q.name == "tls" {
			mustReach.ratio /= 2 // the ratio is set for one thread-local, and this reads them all
		}
		b.compare(q.name+", later", baseline, later, mustReach)
	}
	return baseline, nil
}
