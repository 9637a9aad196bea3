package soak

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
	"github.com/tlv/tlv/proc"
)

var attaches = flag.Int("attaches", 100, "how many times to attach")

var variables = []string{"stage", "mine", "holding", "plugin_1", "plugin_2"}

// An answer is a value, or the code and text of an error.
type answer struct {
	value         int64
	code, message string
}

// A moment has every variable of every thread.
type moment map[int]map[string]answer

func (m moment) add(tid int, name string, a answer) {
	if m[tid] == nil {
		m[tid] = map[string]answer{}
	}
	m[tid][name] = a
}

func TestSoak(t *testing.T) {
	var plugins []string
	for _, n := range []string{"1", "2"} {
		plugins = append(plugins, lab.Build(t, lab.Spec{
			Name: "libplugin" + n + ".so", Sources: []string{"plugin.c"}, Kind: lab.Library, Flags: []string{"-DNAME=plugin_" + n, "-DNUMBER=" + n},
		}).Path)
	}
	p := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"churn.c"}}), plugins...)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("DEBUGINFOD_URLS", "")
	seen, start, failures := map[string]int{}, time.Now(), 0
	count := lab.Repeats(*attaches)
	for i := range count {
		var m moment
		var err error
		if i%200 == 10 {
			m = throughCommand(t, p)
		} else {
			m, err = throughAPI(t.Context(), p.PID, i%10 == 0)
		}
		if err := errors.Join(err, m.check(p.PID, seen), checkReleased(p.PID)); err != nil {
			t.Errorf("attach %d: %v", i, err)
			if failures++; failures == 10 {
				t.FailNow()
			}
		}
		if (i+1)%10000 == 0 {
			t.Logf("%d attaches after %v", i+1, time.Since(start).Round(time.Second))
		}
	}
	t.Logf("%d attaches, %.0f a second; answers: %v", count, float64(count)/time.Since(start).Seconds(), seen)
	state := p.Wait(t)
	t.Log(p.ReadLine(t))
	if !state.Success() || seen["plugin value"] == 0 {
		t.Errorf("the process ended with %v, and %d plugin values were read", state, seen["plugin value"])
	}
}

// held names the plugin's variable that a thread has set, if any.
func held(thread map[string]answer) string { return fmt.Sprint("plugin_", thread["holding"].value) }

// throughAPI reads the paused process. A thorough attach asks more, and takes a snapshot as a batch of commands does.
func throughAPI(ctx context.Context, pid int, thorough bool) (m moment, err error) {
	target, err := proc.Attach(pid, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	read := func() (moment, error) {
		threads, err := target.Threads()
		m := moment{}
		for _, thread := range threads {
			for _, name := range variables {
				// Looking for a plugin that is not loaded costs more than all the rest.
				if thorough || !strings.HasPrefix(name, "plugin") || name == held(m[thread.ID()]) {
					m.add(thread.ID(), name, evaluate(thread, name))
				}
			}
		}
		return m, err
	}
	if thorough {
		return proc.Snapshot(ctx, target, read)
	}
	if err := target.Pause(ctx); err != nil {
		return nil, err
	}
	return read()
}

func evaluate(thread *proc.Thread, name string) answer {
	var n int64
	value, err := thread.Eval("::" + name) // which spares a search for local variables
	if err == nil {
		n, err = value.Int()
	}
	if err == nil {
		return answer{value: n}
	}
	for _, reason := range []error{proc.ErrNoSymbol, proc.ErrNotAllocated, proc.ErrNotReady} {
		if errors.Is(err, reason) {
			return answer{code: reason.Error(), message: err.Error()}
		}
	}
	return answer{code: string(fault.Failed), message: err.Error()}
}

func throughCommand(t *testing.T, p *lab.Process) moment {
	var commands []string
	for _, name := range variables {
		commands = append(commands, "thread all print "+name)
	}
	m := moment{}
	for _, record := range tlvtest.JSON(t, tlvtest.Attach(p), commands...) {
		if record.Thread != 0 { // a name that no module has fails for all threads at once
			n, _ := strconv.ParseInt(string(record.Value), 10, 64)
			m.add(record.Thread, record.Expr, answer{n, record.Error.Code, record.Error.Message})
		}
	}
	return m
}

// check holds each answer against what churn.c can hold, and counts the kinds of answer.
func (m moment) check(pid int, seen map[string]int) error {
	if len(m) < 4 || m[pid]["stage"] != (answer{value: 1}) {
		return fmt.Errorf("a lasting thread is missing from %v", m)
	}
	for tid, thread := range m {
		id := int64(tid)
		allowed := map[string][]int64{"stage": {0, 1}, "mine": {0, 7 * id}, "holding": {0, 1, 2}, "plugin_1": {-1, 10*id + 1}, "plugin_2": {-2, 10*id + 2}}
		if thread["stage"].value == 1 {
			allowed["mine"] = allowed["mine"][1:]
		}
		held := held(thread)
		if values := allowed[held]; values != nil {
			allowed[held] = values[1:]
		}
		for _, name := range variables {
			a, answered := thread[name]
			if !answered && name != held && strings.HasPrefix(name, "plugin") {
				continue
			}
			right, kind := answered && a.code == "" && slices.Contains(allowed[name], a.value), "value"
			if strings.HasPrefix(name, "plugin") {
				kind = "plugin value"
				right = right || name != held && slices.Contains([]string{"no-symbol", "not-allocated", "not-ready"}, a.code)
			}
			if !right {
				return fmt.Errorf("thread %d: %s is wrong in %+v", tid, name, thread)
			}
			seen[cmp.Or(a.code, kind)]++
		}
	}
	return nil
}

// checkReleased fails if a thread is stopped or traced.
func checkReleased(pid int) error {
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // it has ended
		}
		if status := strings.ToLower(string(text)); strings.Contains(status, "state:\tt") || !strings.Contains(status, "tracerpid:\t0\n") {
			return fmt.Errorf("a thread is left stopped or traced:\n%s", text)
		}
	}
	return err
}
