// Package node reads a WebAssembly guest in a running Node process, through Node's inspector.
//
// The inspector gives a module's globals and memory only to a thread that is paused in it. So
// reads fail while the process runs, and a thread that is outside the module has no thread-locals.
package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/wasm"
)

// process implements the parts of a backend.Target that a wasm.Guest does not.
type process struct {
	*wasm.Guest

	connection *connection
	threadList *threadList
	monitor    *monitor.Monitor
	module     script
	// enabled lists the threads whose debuggers are on. That slows a guest, and makes a
	// `debugger` statement stop it, so they are on only during a pause.
	enabled []*thread
	stop    *stop // nil while the process runs
}

// Attach connects to the inspector at a ws:// URL, and leaves the process running.
func Attach(address string, files wasmfile.Options, options wasm.Options) (*backend.Target, error) {
	ctx := options.Monitor.Context()
	p := &process{threadList: newThreadList(), monitor: options.Monitor}
	var err error
	p.connection, err = dial(ctx, address, p.threadList.handle)
	if err != nil {
		return nil, err
	}
	file, err := p.attach(ctx, files)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", address, err), p.Close())
	}
	p.Guest = wasm.New(file, options)
	var running wasm.Snapshot
	for _, t := range p.threadList.list() {
		running.Instances = append(running.Instances, absent(t, fault.NotReady, "running"))
	}
	if err := p.Update(running); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return &backend.Target{Process: p, Loader: p, Calls: p, Pauser: p, Writer: p, Dumper: p}, nil
}

func (p *process) attach(ctx context.Context, files wasmfile.Options) (*wasmfile.File, error) {
	main := p.threadList.list()[0]
	if err := p.connection.call(ctx, main, "NodeWorker.enable", params{"waitForDebuggerOnStart": false}, nil); err != nil {
		return nil, fmt.Errorf("it does not act as Node's inspector: %w", err)
	}
	// Node cannot exit while tlv is connected, so tlv asks to be told.
	if _, err := p.connection.send(mainSession, "NodeRuntime.notifyWhenWaitingForDisconnect", params{"enabled": true}, nil); err != nil {
		return nil, err
	}
	answered, err := p.enable(ctx)
	if err != nil {
		return nil, err
	}
	code, err := p.fetchModule(ctx, answered)
	if err := errors.Join(err, p.disable()); err != nil {
		return nil, err
	}
	name := p.module.URL
	if location, err := url.Parse(name); err == nil && location.Scheme == "file" {
		name, files.Dir = location.Path, path.Dir(location.Path)
	} else if match := generatedURL.FindStringSubmatch(name); match != nil {
		name = match[1]
	}
	return wasmfile.Parse(name, code, files)
}

// generatedURL matches what V8 calls a module that was compiled from bytes: its name and a hash.
var generatedURL = regexp.MustCompile(`^wasm://wasm/(.+?)(-[0-9a-f]{8})?$`)

// fetchModule chooses the module with DWARF that most threads have. Node has modules of its own.
func (p *process) fetchModule(ctx context.Context, threads []*thread) ([]byte, error) {
	type holder struct {
		thread *thread
		id     string
	}
	holders := map[script][]holder{}
	var candidates []script
	for _, t := range threads {
		scripts := p.threadList.scriptsOf(t)
		for _, id := range slices.Sorted(maps.Keys(scripts)) {
			if s := scripts[id]; s.DebugSymbols {
				holders[s] = append(holders[s], holder{t, id})
				if len(holders[s]) == 1 {
					candidates = append(candidates, s)
				}
			}
		}
	}
	if len(candidates) == 0 {
		return nil, fault.MissingFile.Errorf("the process has not loaded a WebAssembly module with DWARF; build it with -g")
	}
	p.module = slices.MaxFunc(candidates, func(a, b script) int { return len(holders[a]) - len(holders[b]) })
	if len(candidates) > 1 {
		p.monitor.Warnf("the process has %d modules with DWARF, and tlv reads only %s", len(candidates), p.module.URL)
	}
	var source struct{ Bytecode []byte }
	from := holders[p.module][0]
	err := p.connection.call(ctx, from.thread, "Debugger.getScriptSource", params{"scriptId": from.id}, &source)
	return source.Bytecode, err
}

// blockedTimeout is how long a thread may take to answer. One that takes longer is in native code.
const blockedTimeout = 5 * time.Second

// roundTrip is a request with no effect, whose answer shows that a thread has handled all before it.
const roundTrip = "Runtime.getIsolateId"

// askAll sends a request to threads at once, and returns those that answer in time.
func (p *process) askAll(ctx context.Context, threads []*thread, method string) ([]*thread, error) {
	failures := make([]error, len(threads))
	var group sync.WaitGroup
	for i, t := range threads {
		group.Go(func() {
			timeout := blockedTimeout
			if t.unresponsive {
				timeout /= 10 // it is probably still blocked
			}
			limited, cancel := context.WithTimeoutCause(ctx, timeout, errNoAnswer)
			defer cancel()
			failures[i] = p.connection.call(limited, t, method, nil, nil)
		})
	}
	group.Wait()
	var answered []*thread
	for i, err := range failures {
		threads[i].unresponsive = errors.Is(err, errNoAnswer)
		switch {
		case err == nil:
			answered = append(answered, threads[i])
		case threads[i].session == mainSession || !threads[i].unresponsive && !errors.Is(err, errExited):
			return nil, err
		}
	}
	return answered, nil
}

// enable turns every thread's debugger on, and returns the threads that have done so.
func (p *process) enable(ctx context.Context) ([]*thread, error) {
	p.enabled = p.threadList.list()
	for _, t := range p.enabled {
		p.threadList.forgetFrames(t)
	}
	return p.askAll(ctx, p.enabled, "Debugger.enable")
}

// disable resumes the threads, and withdraws the pause that an idle one has yet to act on.
// It waits for no answer, so neither an interrupt nor a blocked thread can hold it up.
func (p *process) disable() error {
	threads := p.enabled
	p.enabled = nil
	for _, t := range slices.Backward(threads) {
		// With a second debugger attached, disabling alone would leave that pause pending.
		if _, err := p.connection.send(t.session, "Debugger.setBreakpointsActive", params{"active": false}, nil); err != nil {
			return err
		}
		if _, err := p.connection.send(t.session, "Debugger.disable", nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// Close implements backend.Process. Node crashes if it has something to send just as the
// socket closes, so tlv first waits for every thread's pending messages, even if the user has interrupted.
func (p *process) Close() error {
	// If any of this fails the connection is gone, which resumes the threads too.
	_ = p.Resume()
	_, _ = p.connection.send(mainSession, "NodeWorker.disable", nil, nil)
	responsive := slices.DeleteFunc(p.threadList.list(), func(t *thread) bool { return t.unresponsive })
	_, _ = p.askAll(context.Background(), responsive, roundTrip)
	_, _ = p.askAll(context.Background(), p.threadList.list()[:1], roundTrip) // it passes on the workers' messages
	p.connection.close(fault.Unreadable.Errorf("tlv has detached"))
	return nil
}
