package wasm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
	guest "github.com/tlv/tlv/internal/target/wasm"
	"github.com/tlv/tlv/internal/target/wasm/node"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestEveryKindOfThread(t *testing.T) {
	h := start(t, threaded.build(t), "idle", "block", "doze", "spin", "idle", "baseless", "stranger")
	for _, records := range h.liveAndDumped(t, h.of(2, 3, 4), "threads", "thread 2 print where", "thread 3 explain counter", "thread 2 tls", "thread 2 locals", "regs") {
		requireCode(t, records.Find(t, 1, "counter"), "not-ready", "idle")
		requireCode(t, records.Find(t, 5, "counter"), "not-ready", "idle")
		requireCode(t, records.Find(t, 6, "counter"), "not-ready", "still 0")
		requireCode(t, records.Find(t, 7, "counter"), "unsupported", "a memory of its own")
		requireText(t, records.Find(t, 2, "where").Line, `{"x":11,"label":`, "here")
		requireText(t, records.String(), `"name":"main"`, `"name":"worker-3"`, "global 1 (__tls_base)", "DW_OP_WASM_location", "__wasilibc_pthread_self")
		if n := strings.Count(records.String(), "no registers or local variables"); n != 2 {
			t.Errorf("want locals and regs to be unsupported, but got\n%s", records)
		}
	}
	h.requireRunning(t)

	records := tlvtest.JSON(t, h.attach(), "thread 3 set counter = -5", "thread all print counter", "dump -tls "+t.TempDir()+"/part")
	if changed, kept := records.Find(t, 3, "counter"), records.Find(t, 2, "counter"); string(changed.Value) != "-5" || string(kept.Value) != "207" {
		t.Errorf("after set:\n%s", records)
	}
	requireCode(t, records[len(records)-1], "unsupported", "-tls")
}

func attach(t *testing.T, h *host) *backend.Target {
	t.Helper()
	target := must(node.Attach(h.url, wasmfile.Options{}, guest.Options{}))
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func TestPausingAndLettingGo(t *testing.T) {
	h := start(t, threaded.build(t), "idle", "block", "idle")
	target := attach(t, h)
	rounds := func() (word [4]byte, err error) { return word, target.ReadMemory(0x28004, word[:]) }
	if _, err := rounds(); !errors.Is(err, fault.NotReady) {
		t.Errorf("a read of the running process gave %v", err)
	}
	pause := func() {
		t.Helper()
		if err := target.Pauser.Pause(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	// The idle threads must not act on the pause later, though tlv is still connected.
	for range 2 {
		pause()
		if err := target.Pauser.Resume(); err != nil {
			t.Fatal(err)
		}
		h.requireRunning(t)
	}

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if err := target.Pauser.Pause(interrupted); fault.CodeOf(err) != fault.Interrupted || target.Pauser.Paused() {
		t.Errorf("an interrupted pause gave %v", err)
	}
	h.requireRunning(t)

	pause()
	if err := target.Close(); err != nil {
		t.Fatal(err)
	}
	h.requireRunning(t)

	target = attach(t, h)
	pause()
	if err := h.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = h.cmd.Wait() // it was killed
	if _, err := rounds(); err == nil || !strings.Contains(err.Error(), "dropped") {
		t.Errorf("a read after the end of the process gave %v", err)
	}
}

// Node crashes if a connection closes while an answer is on its way.
func TestDetachingLeavesNodeAlive(t *testing.T) {
	h := start(t, threaded.build(t), "idle", "block", "doze")
	for range 10 {
		if err := attach(t, h).Close(); err != nil {
			t.Fatal(err)
		}
	}
	h.requireRunning(t)
}

func TestNoThreadInTheModule(t *testing.T) {
	records := tlvtest.JSON(t, start(t, threaded.build(t), "idle").attach(), "print total", "print counter")
	requireCode(t, records[0], "not-ready", "every thread is idle")
	requireCode(t, records[1], "not-ready", "idle")
	records = tlvtest.JSON(t, start(t, threadedPIC.build(t), "idle").attach(), "print &total")
	requireCode(t, records[0], "not-ready", "position-independent")
}

func TestWhatIsNoInspector(t *testing.T) {
	var followed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			fmt.Fprintln(w, "hello")
		case "/redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case "/elsewhere":
			followed.Store(true)
		default:
			socket := must(websocket.Accept(w, r, nil))
			defer socket.CloseNow() //nolint:errcheck // the client may have gone
			if kind, request, err := socket.Read(r.Context()); err == nil && r.URL.Path == "/echo" {
				_ = socket.Write(r.Context(), kind, request)
				_, _, _ = socket.Read(r.Context())
			}
		}
	}))
	url := "ws" + strings.TrimPrefix(server.URL, "http")
	requireRefusal(t, "not a Node inspector: it answered HTTP 200", "attach", url+"/page")
	requireRefusal(t, "HTTP 302", "attach", url+"/redirect")
	requireRefusal(t, "does not speak the protocol", "attach", url+"/echo")
	requireRefusal(t, "was dropped", "attach", url+"/drop")
	requireRefusal(t, "top is unsupported", "top", url+"/drop", "counter")
	if followed.Load() {
		t.Error("tlv followed a redirect")
	}
	server.Close()
	requireRefusal(t, "connection refused", "attach", url)
}
