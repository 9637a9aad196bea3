package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// maxGrowth is how many times as long ten times the work may take.
	maxGrowth = 12

	manyLibraries, manyVariables, manyThreads = 1000, 20000, 10000
	growthSource                              = "scripts/bench/testdata/growth.c"
)

// A growthCase is one question, at one size.
type growthCase struct {
	name  string
	args  []string
	check check
}

// A cost is the wall time of a run of tlv, and the processor time of it and any program that it launched.
type cost struct{ wall, cpu time.Duration }

func (b *bench) growthPart() error {
	if err := b.buildLibraries(); err != nil {
		return err
	}
	printHeading("Ten times the work: wall time", "Case", "A tenth", "All", "Ratio", "Ratio of CPU time", "Must reach", "Result")
	for _, kind := range []struct {
		size    int
		prepare func(size int) (*process, []growthCase, error)
	}{{manyLibraries, b.libraryCases}, {manyVariables, b.variableCases}, {manyThreads, b.threadCases}} {
		var cases []growthCase
		var costs [2][]cost
		for i, size := range []int{kind.size / 10, kind.size} {
			p, prepared, err := kind.prepare(size)
			if err != nil {
				return err
			}
			cases = prepared
			costs[i], err = b.costsOf(cases)
			p.kill()
			if err != nil {
				return err
			}
		}
		for i, c := range cases {
			small, large := costs[0][i], costs[1][i]
			ratio := float64(large.wall) / float64(small.wall)
			printRow(c.name, sample{time: small.wall}.String(), sample{time: large.wall}.String(), fmt.Sprintf("%.1f×", ratio),
				fmt.Sprintf("%.1f×", float64(large.cpu)/float64(small.cpu)), fmt.Sprintf("at most %d×", maxGrowth), b.result(ratio <= maxGrowth))
		}
	}
	return nil
}

// costsOf gives each case's medians of up to three runs, after one that fills the cache.
func (b *bench) costsOf(cases []growthCase) (costs []cost, err error) {
	for _, c := range cases {
		var walls, cpus []time.Duration
		for range 1 + min(b.runs, 3) {
			before := childrenCPU()
			s, err := b.wallTime(append([]string{b.tlv, "--json"}, c.args...))
			if err == nil {
				err = c.check(s.output)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			walls, cpus = append(walls, s.time), append(cpus, childrenCPU()-before)
		}
		costs = append(costs, cost{medianOf(walls[1:]), medianOf(cpus[1:])})
	}
	return costs, nil
}

func medianOf(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (b *bench) compileC(output string, args ...string) error {
	compile := exec.CommandContext(b.ctx, "gcc", append([]string{"-g", "-pthread", "-o", output}, args...)...)
	if messages, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("gcc: %w\n%s", err, messages)
	}
	return nil
}

func (b *bench) growthProgram() string { return filepath.Join(b.scratch, "growth") }

// buildLibraries compiles the program and one library. The others are copies, since the loader takes links for one file.
func (b *bench) buildLibraries() error {
	path := func(n int) string { return filepath.Join(b.scratch, fmt.Sprintf("lib%d.so", n)) }
	err := errors.Join(b.compileC(b.growthProgram(), growthSource), b.compileC(path(1), "-DLIBRARY", "-shared", "-fPIC", growthSource))
	if err != nil {
		return err
	}
	library, err := os.ReadFile(path(1))
	for n := 2; n <= manyLibraries && err == nil; n++ {
		err = os.WriteFile(path(n), library, 0o600)
	}
	return err
}

func (b *bench) libraryCases(n int) (*process, []growthCase, error) {
	args := []string{"2", strconv.Itoa(n), b.scratch} // the second thread shows that all are loaded
	p, err := b.start(2, b.growthProgram(), args...)
	if err != nil {
		return nil, nil, err
	}
	last := fmt.Sprintf("lib%d.so", n)
	return p, []growthCase{
		{fmt.Sprintf("%d libraries, tls", n), []string{"attach", p.pid, "-c", "tls"}, numbered(n, "lib%d.so", func(r growthRecord) (string, string) {
			return r.Module, string(r.Value)
		})},
		{
			fmt.Sprintf("%d dlopen calls", n),
			append([]string{"exec", b.growthProgram(), "-c", "break '" + last + "'::set", "-c", "continue", "--"}, args...),
			endsWith(func(r growthRecord) bool { return r.Stop == "breakpoint" && r.Module == last }),
		},
	}, nil
}

func (b *bench) variableCases(n int) (*process, []growthCase, error) {
	var source strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&source, "__thread int v%d = %[1]d;\n", i)
	}
	source.WriteString("long sum(void) {\n  long total = 0;\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&source, "  total += v%d;\n", i)
	}
	source.WriteString("  return total;\n}\n")
	program := filepath.Join(b.scratch, fmt.Sprintf("variables%d", n))
	if err := os.WriteFile(program+".c", []byte(source.String()), 0o600); err != nil {
		return nil, nil, err
	}
	if err := b.compileC(program, program+".c", growthSource); err != nil {
		return nil, nil, err
	}
	p, err := b.start(2, program, "2", "0", b.scratch)
	if err != nil {
		return nil, nil, err
	}
	return p, []growthCase{
		{fmt.Sprintf("%d variables, tls", n), []string{"attach", p.pid, "-c", "tls"}, numbered(n, "v%d", func(r growthRecord) (string, string) {
			return r.Expr, string(r.Value)
		})},
		{fmt.Sprintf("%d variables, inspect", n), []string{"inspect", program}, numbered(n, "v%d", func(r growthRecord) (string, string) {
			if !slices.Equal(r.Access, []string{"local-exec"}) {
				return r.Name, fmt.Sprint("reached by ", r.Access)
			}
			return r.Name, string(r.Initial)
		})},
	}, nil
}

func (b *bench) threadCases(n int) (*process, []growthCase, error) {
	p, err := b.start(n, b.growthProgram(), strconv.Itoa(n), "0", b.scratch)
	if err != nil {
		return nil, nil, err
	}
	name := func(command string) string { return fmt.Sprintf("%d threads, %s", n, command) }
	counters := func(output string) error { return checkEachThread(output, n, checkCounter) }
	return p, []growthCase{
		{name("print"), []string{"attach", p.pid, "-c", "thread all print counter"}, counters},
		{name("stack -fold"), []string{"attach", p.pid, "-c", "thread all stack -fold"}, folded(n)},
		{name("top"), []string{"top", p.pid, "counter", "--count", "1"}, counters},
		{name("watch"), []string{"attach", p.pid, "-c", "watch counter", "-c", "continue"}, endsWith(func(r growthRecord) bool {
			return r.Stop == "watchpoint" && strconv.Itoa(r.Thread) == p.pid
		})},
	}, nil
}
