// Machine runs Go tests, or one command, on a real arm64 kernel under qemu.
// scripts/arm64-test starts it.
//
// The same program is both ends. On the host it compiles, boots the machine and
// serves it. Inside, it is the agent: it asks the host for jobs, runs them, and
// passes on their requests for compilers and tools. Calls travel over a virtio
// serial port, and the contents of files over a disk, which is much faster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

type options struct {
	testFlags []string
	command   bool
	timeout   time.Duration
	cpus      int

	extensions, largePages bool
}

var errJobFailed = errors.New("a job failed")

func main() {
	var o options
	agent := flag.Bool("agent", false, "be the agent inside the machine")
	flag.BoolVar(&o.command, "exec", false, "run the arguments as one command; the files that they name by relative paths in the checkout are copied in")
	flag.DurationVar(&o.timeout, "timeout", 20*time.Minute, "stop the machine after this long")
	flag.IntVar(&o.cpus, "cpus", min(runtime.NumCPU(), 8), "processors, and packages tested at once")
	flag.BoolVar(&o.extensions, "extensions", false, "add pointer authentication, SVE and memory tagging, which are slow, and the tests that need them")
	flag.BoolVar(&o.largePages, "16k", false, "boot a kernel with 16 KiB pages")
	for _, name := range []string{"run", "skip", "count", "parallel", "bench", "benchtime"} {
		flag.Func(name, "as for go test", o.forward(name))
	}
	for _, name := range []string{"v", "short", "failfast"} {
		flag.BoolFunc(name, "as for go test", o.forward(name))
	}
	flag.Parse()

	var err error
	if *agent {
		err = runAgent()
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		if err = runHost(ctx, o, flag.Args()); errors.Is(err, errLockup) {
			fmt.Fprintf(os.Stderr, "arm64: %v\narm64: running everything once more, on a new machine\n", err)
			err = runHost(ctx, o, flag.Args())
		}
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "arm64:", err)
		os.Exit(1)
	}
}

func (o *options) forward(name string) func(string) error {
	return func(value string) error {
		o.testFlags = append(o.testFlags, "-test."+name+"="+value)
		return nil
	}
}

func seconds(since time.Time) string {
	return strconv.FormatFloat(time.Since(since).Seconds(), 'f', 1, 64) + "s"
}
