package finder

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

type environment map[string]string

func (e environment) settings() Debuginfod {
	return DebuginfodFrom(func(name string) string { return e[name] })
}

// download looks for a program that only the servers have.
func (e environment) download(t *testing.T, app string) error {
	_, err := newFinder(t, Options{Sysroot: t.TempDir(), Debuginfod: e.settings()}).Find(Want{Path: "/app", BuildID: buildID(app)})
	return err
}

func TestURLsAndTheirPolicies(t *testing.T) {
	d := environment{"DEBUGINFOD_URLS": "http://a ima:enforcing http://me:secret@b ima:ignore c:8002 http://a file:///d", "DEBUGINFOD_MAXTIME": "soon"}.settings()
	problems := strings.Join(d.Problems, "\n")
	if !slices.Equal(d.URLs, []string{"http://a", "http://c:8002", "file:///d"}) || len(d.Problems) != 2 || strings.Contains(problems, "secret") {
		t.Errorf("the servers are %q, with the problems %s", d.URLs, problems)
	}
	for text, want := range map[string]time.Duration{"": 0, "7": 7 * time.Second, "0": Forever, "-1": Forever} {
		if got := (environment{"DEBUGINFOD_URLS": "http://a", "DEBUGINFOD_TIMEOUT": text}).settings().Timeout; got != want {
			t.Errorf("a timeout of %q is %v", text, got)
		}
	}
}

func TestHeadersSizeAndRetries(t *testing.T) {
	app, headers := release(t, "1").Path, filepath.Join(t.TempDir(), "headers")
	if err := os.WriteFile(headers, []byte("\n  \nX-Team: blue\r\nnonsense\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	options, requests := served(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Team") != "blue" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = w.Write(must(os.ReadFile(app))) // with no length
	})
	env := environment{"DEBUGINFOD_URLS": options.Debuginfod.URLs[0], "DEBUGINFOD_RETRY_LIMIT": "2"}
	if wantMissing(t, env.download(t, app), "401"); requests.Load() != 6 {
		t.Errorf("%d requests, want three for each kind of file", requests.Load())
	}
	env["DEBUGINFOD_HEADERS_FILE"] = headers
	for _, server := range []string{env["DEBUGINFOD_URLS"], "file://" + tree(t, files{"buildid/" + buildID(app) + "/executable": app})} {
		env["DEBUGINFOD_URLS"], env["DEBUGINFOD_MAXSIZE"] = server, "10000000"
		if err := env.download(t, app); err != nil {
			t.Error(err)
		}
		env["DEBUGINFOD_MAXSIZE"] = "100"
		wantMissing(t, env.download(t, app), "DEBUGINFOD_MAXSIZE")
	}
}

func TestTricklingServerIsGivenUp(t *testing.T) {
	options, _ := served(t, func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(time.Millisecond) {
			_, _ = w.Write([]byte{0})
			w.(http.Flusher).Flush()
		}
	})
	urls := options.Debuginfod.URLs
	for name, settings := range map[string]Debuginfod{
		"DEBUGINFOD_TIMEOUT": {URLs: urls, Timeout: 50 * time.Millisecond},
		"DEBUGINFOD_MAXTIME": {URLs: urls, Timeout: Forever, MaxTime: 50 * time.Millisecond},
	} {
		options.Debuginfod = settings
		_, err := newFinder(t, options).Find(Want{Path: "/app", BuildID: "abcdef"})
		wantMissing(t, err, name)
	}
}

func TestElfutilsCache(t *testing.T) {
	app := release(t, "1")
	id := buildID(app.Path)
	for dir, variable := range map[string]string{
		".": "DEBUGINFOD_CACHE_PATH", "debuginfod_client": "XDG_CACHE_HOME", ".cache/debuginfod_client": "HOME", ".debuginfod_client_cache": "HOME",
	} {
		root := tree(t, files{dir + "/" + id + "/executable": app.Path, dir + "/" + id + "/debuginfo": app.File("app.debug")})
		f := newFinder(t, Options{Sysroot: t.TempDir(), Debuginfod: environment{variable: root}.settings()})
		if got := must(f.Find(Want{Path: "/app", BuildID: id})).DebugPath(); got != filepath.Join(root, dir, id, "debuginfo") {
			t.Errorf("with %s, the debug file is %q", variable, got)
		}
	}
	wrong := environment{"DEBUGINFOD_CACHE_PATH": tree(t, files{id + "/executable": release(t, "2").Path, id + "/debuginfo": os.DevNull})}
	wantMissing(t, wrong.download(t, app.Path), "has build ID")
}

func FuzzSettings(f *testing.F) {
	f.Add("ima:enforcing http://a ima:ignore b", "X-Team: blue\r\n\nbad\n")
	f.Fuzz(func(t *testing.T, urls, headers string) {
		var d Debuginfod
		d.addURLs(urls)
		d.addHeaders(headers)
		for name, values := range d.Headers {
			if strings.ContainsAny(name+strings.Join(values, ""), "\r\n\x00") {
				t.Errorf("the header %q is %q", name, values)
			}
		}
	})
}
