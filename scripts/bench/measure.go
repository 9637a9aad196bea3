package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// sample is what one run of a debugger cost. The zero sample stands for no run.
type sample struct {
	time   time.Duration // the wall time, or the pause for a live process
	peakMB int64
	output string
}

// meter runs a command line and measures it.
type meter func(argv []string) (sample, error)

func (b *bench) cache() string { return filepath.Join(b.scratch, "cache") }

// wallTime is the meter for cores. A debugger's exit status 1 means only that a command
// failed, and the question's check decides whether that is right.
func (b *bench) wallTime(argv []string) (sample, error) {
	cmd := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+b.cache(), "DEBUGINFOD_URLS=")
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return sample{}, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr)
	}
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok {
		return sample{}, errors.New("this system does not report peak memory")
	}
	return sample{elapsed, usage.Maxrss >> 10, stdout.String()}, nil
}

// measureTlv runs tlv several times with an empty cache, and then with what the last run left.
func (b *bench) measureTlv(measure meter, target []string, q question) (first, later sample, err error) {
	samples := make([]sample, 2*b.runs)
	for i := range samples {
		if i < b.runs {
			if err := os.RemoveAll(b.cache()); err != nil {
				return first, later, err
			}
		}
		samples[i], err = b.ask(measure, target, q)
		if err != nil {
			return first, later, fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return typical(samples[:b.runs]), typical(samples[b.runs:]), nil
}

// ask runs tlv once, and checks its answer.
func (b *bench) ask(measure meter, target []string, q question) (sample, error) {
	check, err := q.checker()
	if err != nil {
		return sample{}, err
	}
	s, err := measure(slices.Concat([]string{b.tlv, "--json", "-c", q.tlv}, target))
	if err != nil {
		return s, err
	}
	if err := check(s.output); err != nil {
		return s, fmt.Errorf("tlv -c %q: %w", q.tlv, err)
	}
	return s, nil
}

// measureUncached runs tlv with a file in the place of its cache folder, which even root cannot write into.
func (b *bench) measureUncached(target []string, q question) (s sample, err error) {
	if err := errors.Join(os.RemoveAll(b.cache()), os.WriteFile(b.cache(), nil, 0o600)); err != nil {
		return s, err
	}
	samples := make([]sample, b.runs)
	for i := range samples {
		samples[i], err = b.ask(b.wallTime, target, q)
		if err != nil {
			return s, err
		}
	}
	return typical(samples), nil
}

// typical returns a sample with the median time and the highest peak.
func typical(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	median := samples[len(samples)/2]
	for _, s := range samples {
		median.peakMB = max(median.peakMB, s.peakMB)
	}
	return median
}

// measureGdb runs gdb, unless -gdb says to keep the previous sample or to do without.
func (b *bench) measureGdb(measure meter, argv []string, previous sample) (sample, error) {
	if b.gdbMode == "none" || b.gdbMode == "once" && previous.time > 0 {
		return previous, nil
	}
	return measure(argv)
}

// gdb returns the command line that has gdb run a command on the server under root.
// The target is --core=FILE or --pid=PID.
func gdb(root, debugDir, target, command string) []string {
	return []string{
		"gdb-multiarch", "-nx", "-batch",
		"-iex", "set sysroot " + root,
		"-iex", "set debug-file-directory " + debugDir,
		"-iex", "set backtrace past-main on",
		filepath.Join(root, "usr/bin/ceph-osd"), target, "-ex", command,
	}
}

func debugFiles(root string) string { return filepath.Join(root, "usr/lib/debug") }

const cephScript = "scripts/bench/ceph"

// ceph runs the set-up script, and returns the path that it prints.
func (b *bench) ceph(args ...string) (string, error) {
	cmd := exec.CommandContext(b.ctx, cephScript, args...)
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cephScript, err)
	}
	return strings.TrimSpace(string(path)), nil
}
