package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tlv/tlv/internal/test/lab"
)

func runHost(ctx context.Context, o options, args []string) error {
	work, err := os.MkdirTemp("", "arm64-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	var jobs []Job
	if o.command {
		jobs, err = commandJob(args)
	} else {
		jobs, err = testJobs(ctx, o, args, work)
	}
	if err != nil {
		return err
	}
	checkout, err := sources(lab.Root())
	if err != nil {
		return err
	}
	vm := machine{options: o, work: work}
	host := &Host{
		plan:   Plan{Jobs: jobs, Checkout: checkout, TempDir: filepath.Join(work, "tmp")},
		mirror: newMirror(vm.file("disk"), hostHalf),
	}
	host.plan.Env = []string{lab.HostVariable + "=" + string(lab.Native), "TMPDIR=" + host.plan.TempDir}
	for _, setting := range os.Environ() {
		if strings.HasPrefix(setting, "TLV_") {
			host.plan.Env = append(host.plan.Env, setting)
		}
	}
	if err := vm.run(ctx, host); err != nil {
		return err
	}
	if host.failed.Load() {
		return errJobFailed
	}
	return nil
}

// Plan is all that the agent has to do.
type Plan struct {
	Jobs     []Job
	Checkout []string
	Env      []string
	// TempDir is the jobs' TMPDIR. It is a path that is free on the host too, so
	// that a temporary file can have one name on both machines.
	TempDir string
}

// Outcome is how a job ended.
type Outcome struct {
	Job   Job
	Error string
	Took  time.Duration
}

// None is the argument or result of a call that has none.
type None struct{}

// Host is what the agent calls, through net/rpc.
type Host struct {
	plan     Plan
	mirror   *mirror
	started  time.Time
	finished atomic.Int32
	failed   atomic.Bool
}

// Hello is the first call.
func (h *Host) Hello(_ None, plan *Plan) error {
	fmt.Fprintln(os.Stderr, "arm64: booted in", seconds(h.started))
	*plan = h.plan
	return nil
}

// Print shows a job's output.
func (h *Host) Print(text string, _ *None) error {
	_, err := fmt.Print(text)
	return err
}

// Finish records the end of a job.
func (h *Host) Finish(outcome Outcome, _ *None) error {
	if outcome.Error != "" {
		h.failed.Store(true)
		fmt.Printf("FAIL\t%s\t%.1fs\t(arm64: %s)\n", outcome.Job.Name, outcome.Took.Seconds(), outcome.Error)
	} else if outcome.Job.Name != "" {
		fmt.Printf("ok  \t%s\t%.1fs\t(arm64)\n", outcome.Job.Name, outcome.Took.Seconds())
	}
	h.finished.Add(1)
	return nil
}

// Serve compiles, or runs a tool, for a test.
func (h *Host) Serve(request lab.Request, response *lab.Response) error {
	*response = lab.Serve(request)
	return nil
}

// Send packs what the machine lacks of some paths.
func (h *Host) Send(paths []string, parcel *Parcel) (err error) {
	*parcel, err = h.mirror.pack(paths)
	return err
}

// Receive unpacks temporary files from the machine.
func (h *Host) Receive(parcel Parcel, _ *None) error {
	if slices.ContainsFunc(parcel.Entries, func(e Entry) bool { return !within(e.Path, h.plan.TempDir) }) {
		return fmt.Errorf("the machine may only write under %s", h.plan.TempDir)
	}
	return h.mirror.unpack(parcel)
}
