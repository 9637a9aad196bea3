package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// pause returns the meter for a live process. It has the kernel's scheduler record when
// each thread enters a ptrace stop and when it next runs, so it needs no help from the
// debugger and takes no processor from it.
func (b *bench) pause(p *process) meter {
	const traced = "prev_state & 8" // __TASK_TRACED
	// The shell outlives the debugger, so that the last threads to wake are recorded too.
	const linger = `"$@"; status=$?; sleep 0.5; exit $status`
	trace := filepath.Join(b.scratch, "perf.data")
	record := []string{
		"perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--synth=no",
		"--per-thread", "--mmap-pages=4", "--pid=" + p.pid, "--output=" + trace,
		"--event=sched:sched_switch", "--filter=" + traced, "--switch-events", "--", "sh", "-c", linger, "sh",
	}
	return func(argv []string) (sample, error) {
		run, err := b.wallTime(slices.Concat(record, argv))
		if err != nil {
			return sample{}, err
		}
		events, err := exec.CommandContext(b.ctx, "perf", "script", "--input="+trace, "--ns",
			"--show-switch-events", "--show-lost-events", "--fields=tid,time,event").Output()
		if err != nil {
			return sample{}, fmt.Errorf("perf script: %w", err)
		}
		still, err := standstill(string(events))
		return sample{time: still, output: run.output}, err
	}
}

// standstill adds up the time during which at least one thread was stopped. The events are
// in order of time, one a line: "TID SECONDS: EVENT".
func standstill(events string) (time.Duration, error) {
	var total, since time.Duration
	stopped := map[string]bool{}
	for line := range strings.Lines(events) {
		fields := strings.Fields(line)
		if len(fields) < 3 || strings.Contains(line, "LOST") {
			return 0, fmt.Errorf("perf's trace is incomplete: %q", line)
		}
		now, err := time.ParseDuration(strings.TrimSuffix(fields[1], ":") + "s")
		if err != nil {
			return 0, err
		}
		if len(stopped) > 0 {
			total += now - since
		}
		since = now
		switch tid := fields[0]; fields[len(fields)-1] {
		case "sched:sched_switch:":
			stopped[tid] = true
		case "IN":
			delete(stopped, tid)
		}
	}
	if len(stopped) > 0 {
		return 0, fmt.Errorf("%d threads had not run again after the debugger exited", len(stopped))
	}
	return total, nil
}
