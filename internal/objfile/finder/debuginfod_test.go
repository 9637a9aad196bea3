package finder

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/test/lab"
)

// served returns options for an empty machine whose only server is handler, and a count of its requests.
func served(t *testing.T, handler http.HandlerFunc) (Options, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return Options{Sysroot: t.TempDir(), Cache: cache.New(t.TempDir(), cache.DefaultLimit), Debuginfod: Debuginfod{URLs: []string{server.URL}}}, requests
}

func sending(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) }
}

func TestDownloadOnlyWhenNeededAndOnce(t *testing.T) {
	app := release(t, "1")
	options, requests := served(t, sending(app.File("app.debug")))
	lonely := tree(t, files{"app": app.Path}) + "/app"
	file := must(newFinder(t, options).Open(lonely))
	file.Lookup("mine")
	_, err := newFinder(t, options).Find(Want{Path: "/app", BuildID: file.BuildID(), NoDownload: true})
	if wantMissing(t, err, "/app"); file.DebugPath() != "" || requests.Load() != 0 {
		t.Errorf("%d requests before any need", requests.Load())
	}
	run := func(wantRequests int32) {
		t.Helper()
		file := must(newFinder(t, options).Open(lonely))
		if len(file.Symbols().Named("mine")) != 1 || must(file.DWARF()).Path() != file.DebugPath() || requests.Load() != wantRequests {
			t.Errorf("%d requests, want %d; DWARF in %q", requests.Load(), wantRequests, file.DebugPath())
		}
	}
	run(1)
	run(1)
	entry := must(filepath.Glob(options.Cache.Dir() + "/*"))[0]
	if err := os.WriteFile(entry, bytes.Replace(must(os.ReadFile(entry)), []byte("mine"), []byte("MINE"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	run(2)
	options.Cache = nil
	run(3)
}

func TestMissesAreRemembered(t *testing.T) {
	options, requests := served(t, http.NotFound)
	for range 2 {
		_, err := newFinder(t, options).Find(Want{Path: "/app", BuildID: "abcdef"})
		if wantMissing(t, err, "abcdef"); requests.Load() != 2 {
			t.Errorf("%d requests, want one for each kind of file", requests.Load())
		}
	}
}

func TestBadAnswersAreRefused(t *testing.T) {
	app := release(t, "1").Path
	data := must(os.ReadFile(app))
	partial := func(length int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(length))
			_, _ = w.Write(data[:len(data)/2])
		}
	}
	for reason, handler := range map[string]http.HandlerFunc{
		buildID(release(t, "2").Path): sending(release(t, "2").Path),
		"not an ELF file":             sending("testdata/app.c"),
		"unexpected EOF":              partial(len(data)),
		"without its section headers": partial(len(data) / 2),
		"past the limit":              partial(maxDownload + 1),
		"status 503":                  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
	} {
		options, _ := served(t, handler)
		_, err := newFinder(t, options).Find(Want{Path: "/app", BuildID: buildID(app)})
		if wantMissing(t, err, reason); len(must(options.Cache.List())) != 0 {
			t.Errorf("%s: something was cached", reason)
		}
	}
}

func TestSilentServerIsGivenUp(t *testing.T) {
	options, requests := served(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	options.Debuginfod.Timeout = 10 * time.Millisecond
	f := newFinder(t, options)
	_, err := f.Find(Want{Path: "/app", BuildID: "abcdef"})
	if wantMissing(t, err, "no answer"); requests.Load() > 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestInterruptedDownloadStartsAgain(t *testing.T) {
	app := release(t, "1").Path
	options, _ := served(t, sending(app))
	ctx, cancel := context.WithCancel(t.Context())
	options.Monitor = monitor.New(&display{onProgress: cancel})
	f, want := newFinder(t, options), Want{Path: "/app", BuildID: buildID(app)}
	restore := options.Monitor.Watch(ctx)
	if _, err := f.Find(want); fault.CodeOf(err) != fault.Interrupted {
		t.Errorf("got %v", err)
	}
	restore()
	if file, err := f.Find(want); err != nil || !strings.HasSuffix(file.Path(), "/executable") {
		t.Errorf("second try: %v", err)
	}
}

// The real server listens on every interface, so it runs in a network namespace that has only loopback.
func TestRealDebuginfod(t *testing.T) {
	app := lab.Build(t, lab.Spec{Sources: []string{"app.c"}, Flags: []string{"-DSHARD=1", "-Wl,--build-id=sha1"}, After: [][]string{
		{"cp", "$OUT", "copy"},
		{"dwz", "-m", "common", "-M", "/usr/lib/debug/.dwz/common", "$OUT", "copy"},
		{"objcopy", "--only-keep-debug", "$OUT", "app.debug"},
		{"strip", "$OUT"},
	}})
	published := tree(t, files{"app": app.Path, "app.debug": app.File("app.debug"), "common": app.File("common")})
	id, client := buildID(app.Path), lab.GoBuild(t, "./internal/objfile/finder/testdata/fetch", lab.HostArch())
	got := lab.Tool(t, "unshare", "--map-root-user", "--net", "sh", must(filepath.Abs("testdata/serve.sh")), published, client, id)
	want := "debuginfod:" + id + "/executable mine debuginfod:" + id + "/debuginfo debuginfod:" + buildID(app.File("common")) + "/debuginfo\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
