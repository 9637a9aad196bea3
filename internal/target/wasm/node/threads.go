package node

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/tlv/tlv/internal/target/backend"
)

// maxTracked bounds the workers, and the modules of each, that a server can make tlv remember.
const maxTracked = 1 << 14

// A thread is Node's main thread or a worker.
type thread struct {
	backend.Thread
	session      string
	exited       chan struct{}
	unresponsive bool // whether it left the last request unanswered

	// The threadList's lock guards the rest.
	scripts map[string]script // the WebAssembly modules, by an id that only this thread uses
	frames  []callFrame       // nil unless the thread is paused
}

// A script identifies a module across threads. The inspector's own hash is the same for all
// modules, but it puts a short one in the URL.
type script struct {
	URL          string
	Length       int
	CodeOffset   int
	DebugSymbols debugSymbols
}

// debugSymbols says whether a module has DWARF. Its form differs between versions of V8.
type debugSymbols bool

func (d *debugSymbols) UnmarshalJSON(data []byte) error {
	*d = debugSymbols(mentionsDWARF.Match(data))
	return nil
}

var mentionsDWARF = regexp.MustCompile(`"(Embedded|External)DWARF"`)

type callFrame struct {
	CallFrameID string
	Location    struct {
		ScriptID     string
		ColumnNumber int // in a module, the offset in the file
	}
}

// A threadList follows the threads through the inspector's events.
type threadList struct {
	mu      sync.Mutex
	threads map[string]*thread // by session
	lastID  int
	// changed gets a token when a thread pauses or exits.
	changed chan struct{}
}

func newThreadList() *threadList {
	r := &threadList{threads: map[string]*thread{}, changed: make(chan struct{}, 1)}
	r.add(mainSession, backend.Thread{ID: 1, Name: "main"})
	return r
}

func (r *threadList) add(session string, identity backend.Thread) {
	r.lastID = max(r.lastID, identity.ID)
	r.threads[session] = &thread{Thread: identity, session: session, exited: make(chan struct{}), scripts: map[string]script{}}
}

// workerTitle matches "[worker 3] name", and the "Worker 3" of older versions.
var workerTitle = regexp.MustCompile(`^\[?[Ww]orker (\d{1,9})\]? ?(.*)`)

// identify numbers a worker by Node's threadId, so that it has the same id in every run of tlv.
func (r *threadList) identify(title string) backend.Thread {
	number, name := r.lastID, title
	if match := workerTitle.FindStringSubmatch(title); match != nil {
		number, _ = strconv.Atoi(match[1]) // it is digits
		name = match[2]
	}
	return backend.Thread{ID: number + 1, Name: cmp.Or(name, "worker-"+strconv.Itoa(number))}
}

func (r *threadList) handle(session string, m message) {
	var event struct {
		script
		SessionID, ScriptID, ScriptLanguage string
		WorkerInfo                          struct{ Title string }
		CallFrames                          []callFrame
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.threads[session]
	if json.Unmarshal(m.Params, &event) != nil && m.Params != nil || t == nil {
		return
	}
	switch worker := r.threads[event.SessionID]; m.Method {
	case "NodeWorker.attachedToWorker":
		if worker == nil && len(r.threads) < maxTracked {
			r.add(event.SessionID, r.identify(event.WorkerInfo.Title))
		}
	case "NodeWorker.detachedFromWorker":
		if worker != nil && worker.session != mainSession {
			close(worker.exited)
			delete(r.threads, worker.session)
		}
	case "Debugger.scriptParsed":
		if event.ScriptLanguage == "WebAssembly" && len(t.scripts) < maxTracked {
			t.scripts[event.ScriptID] = event.script
			t.frames = nil // a debugger starts with these events, so any frames are of an earlier pause
		}
		return
	case "Debugger.paused":
		t.frames = append([]callFrame{}, event.CallFrames...)
	case "Debugger.resumed":
		t.frames = nil
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// list returns the threads by id.
func (r *threadList) list() []*thread {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.threads), func(a, b *thread) int { return cmp.Compare(a.ID, b.ID) })
}

func (r *threadList) scriptsOf(t *thread) map[string]script {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(t.scripts)
}

// framesIn returns a thread's frames that are in a module, and whether it is paused.
func (r *threadList) framesIn(t *thread, module script) (frames []callFrame, paused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, frame := range t.frames {
		if s, ok := t.scripts[frame.Location.ScriptID]; ok && s == module {
			frames = append(frames, frame)
		}
	}
	return frames, t.frames != nil
}

func (r *threadList) forgetFrames(t *thread) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t.frames = nil
}
