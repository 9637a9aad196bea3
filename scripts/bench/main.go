// Bench runs tlv and gdb side by side on Debian's ceph-osd, checks tlv's answers, and prints
// the figures as Markdown tables. It exits with status 1 if a goal is missed.
//
// Run it from the root of the checkout, as `make bench` does. The parts that measure pauses
// need perf with access to the scheduler's tracepoints, which usually means root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// bench is one run of the benchmark.
type bench struct {
	ctx     context.Context
	tlv     string
	gdbMode string // "each", "once" or "none"
	runs    int
	only    string
	scratch string
	missed  int
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var b bench
	parts := flag.String("parts", "core,zstd,stack,live,threads,growth,heap", "the parts to run")
	flag.StringVar(&b.tlv, "tlv", "bin/tlv", "the tlv to measure")
	flag.StringVar(&b.gdbMode, "gdb", "once", "run gdb `once` for each part, for each question, or none")
	flag.IntVar(&b.runs, "runs", 5, "how many first and later runs to take the medians of")
	flag.StringVar(&b.only, "question", "", "ask only this question: "+strings.Join(questionNames, ", "))
	flag.Parse()
	if !slices.Contains([]string{"each", "once", "none"}, b.gdbMode) || b.runs < 1 || b.only != "" && !slices.Contains(questionNames, b.only) {
		return fmt.Errorf("bad -gdb, -runs or -question: see -help")
	}

	var stop func()
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if b.scratch, err = os.MkdirTemp("", "tlv-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	all := map[string]func() error{"core": b.corePart, "growth": b.growthPart, "heap": b.heapPart, "zstd": b.zstdPart, "stack": b.stackPart, "live": b.livePart, "threads": b.threadsPart}
	for name := range strings.SplitSeq(*parts, ",") {
		part, ok := all[name]
		if !ok {
			return fmt.Errorf("there is no part %q: see -help", name)
		}
		if err := part(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("%d goals missed", b.missed)
	}
	return nil
}

// question is one thing to ask both debuggers.
type question struct {
	name     string
	tlv, gdb string
	checker  checker
}

func printing(name, expr string, c checker) question {
	return question{name, "thread all print " + expr, "thread apply all -c print " + expr, c}
}

var questionNames = []string{"early", "late", "local", "missing", "tls"}

// questions returns those that -question selects.
func (b *bench) questions(o *oracle) []question {
	inAllThreads := func(name string, v variable) question { return printing(name, v.expr, o.values(v, len(o.blocks))) }
	all := []question{
		inAllThreads("early", earlyVariable),
		inAllThreads("late", lateVariable),
		inAllThreads("local", localVariable),
		printing("missing", "no_such_variable", always(checkNoSymbol)),
		// gdb cannot list thread-locals, so it prints just one.
		{"tls", "tls", "print " + levelVariable.expr, o.listing(earlyVariable, lateVariable, localVariable, levelVariable)},
	}
	return slices.DeleteFunc(all, func(q question) bool { return b.only != "" && q.name != b.only })
}
