package finder

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/test/lab"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// release builds a stripped "app" and its "app.debug". Each shard number gives another build.
func release(t *testing.T, shard string, flags ...string) *lab.Program {
	return lab.Build(t, lab.Spec{
		Sources: []string{"app.c"}, Flags: append([]string{"-DSHARD=" + shard, "-Wl,--build-id=sha1"}, flags...),
		After: [][]string{
			{"objcopy", "--only-keep-debug", "$OUT", "app.debug"},
			{"objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "$OUT"},
		},
	})
}

func buildID(path string) string {
	file := must(elffile.Open(path, elffile.Options{}))
	defer file.Close()
	return file.BuildID()
}

func idLink(id string) string { return ".build-id/" + id[:2] + "/" + id[2:] }

// files maps a path in a tree to the file to copy there, or to "-> target" for a link.
type files map[string]string

func tree(t *testing.T, content files) string {
	root := t.TempDir()
	for name, source := range content {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(source, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, must(os.ReadFile(source)), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func newFinder(t *testing.T, options Options) *Finder {
	f := New(options)
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

// over returns a Finder whose sysroot is root/sys and whose debug directory is root/dbg.
func over(t *testing.T, root string) *Finder {
	return newFinder(t, Options{Sysroot: root + "/sys", DebugDirs: []string{root + "/dbg"}})
}

func wantMissing(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, text := range mentions {
		if fault.CodeOf(err) != fault.MissingFile || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want a missing-file error with %q", err, text)
		}
	}
}

type display struct {
	warnings   []string
	onProgress func()
}

func (d *display) Warn(message string) { d.warnings = append(d.warnings, message) }
func (d *display) EndProgress()        {}

func (d *display) Progress(string, uint64, uint64) {
	if d.onProgress != nil {
		d.onProgress()
	}
}

func TestFindBinary(t *testing.T) {
	app, other := release(t, "1"), release(t, "2").Path
	id := buildID(app.Path)
	for place, extra := range map[string]files{
		"sys/opt/bin/app":      {},
		"sys/real/app":         {"sys/opt/bin": "-> /real"},
		"sys/up/app":           {"sys/opt/bin/app": "-> ../../../../../up/app"},
		"sys/usr/bin/renamed":  {"sys/usr/lib/debug/" + idLink(id): "-> /usr/bin/renamed"},
		"dbg/" + idLink(id):    {"sys/opt/bin/app": other},
		"dbg/opt/bin/app":      {"sys/opt": "-> /opt"},
		"dbg/app":              {"dbg/opt/bin/app": other},
		"dbg/deep/down/binary": {"dbg/" + idLink(id) + ".debug": app.File("app.debug")},
		"cores/app":            {},
	} {
		extra[place] = app.Path
		root := tree(t, extra)
		file, err := over(t, root).Find(Want{Path: "/opt/bin/app", BuildID: id, Dirs: []string{root + "/cores"}})
		if err != nil || file.Path() != filepath.Join(root, place) {
			t.Errorf("%s is not what was found: %v", place, err)
		}
	}
}

func TestHandlesComeFirst(t *testing.T) {
	running, replacement := release(t, "1").Path, release(t, "2").Path
	f := over(t, tree(t, files{"sys/app": replacement}))
	want := Want{Path: "/app", Handles: []string{running + "-gone", running}}
	if file := must(f.Find(want)); file.BuildID() != buildID(running) || file.Path() != "/app" || file != must(f.Find(want)) {
		t.Errorf("found %s with build ID %s", file.Path(), file.BuildID())
	}
}

func TestOtherFilesAreNeverUsed(t *testing.T) {
	app, other := release(t, "1").Path, release(t, "2").Path
	f := over(t, tree(t, files{"sys/app": other, "sys/anonymous": release(t, "1", "-Wl,--build-id=none").Path, "sys/escape": "-> " + app}))
	_, err := f.Find(Want{Path: "/app", BuildID: buildID(app)})
	wantMissing(t, err, buildID(app), buildID(other), "--sysroot")
	_, err = f.Find(Want{Path: "/anonymous", BuildID: buildID(app)})
	wantMissing(t, err, "(none)")
	_, err = f.Find(Want{Path: "/app", Arch: machine.Wasm32})
	wantMissing(t, err, "not wasm32")
	_, err = f.Find(Want{Path: "/escape"})
	wantMissing(t, err, "cannot find /escape")
}

func TestMatchByNameAloneWarns(t *testing.T) {
	var shown display
	f := newFinder(t, Options{Sysroot: t.TempDir(), DebugDirs: []string{release(t, "1").Dir}, Monitor: monitor.New(&shown)})
	if must(f.Find(Want{Path: "/bin/app"})); len(shown.warnings) != 1 {
		t.Errorf("warnings: %q", shown.warnings)
	}
}

func TestFindDebugFile(t *testing.T) {
	app, stale := release(t, "1"), release(t, "2").File("app.debug")
	link := idLink(buildID(app.Path)) + ".debug"
	for _, place := range []string{
		"sys/usr/lib/debug/" + link, "sys/bin/app.debug", "sys/bin/.debug/app.debug", "sys/usr/lib/debug/bin/app.debug",
		"dbg/" + link, "dbg/usr/lib/debug/" + link, "dbg/app.debug", "dbg/any/name",
	} {
		content := files{"sys/bin/app": app.Path, "sys/bin/app.debug": stale}
		content[place] = app.File("app.debug")
		root := tree(t, content)
		for _, file := range []*elffile.File{must(over(t, root).Find(Want{Path: "/bin/app"})), must(over(t, root).Open(root + "/sys/bin/app"))} {
			if got := file.DebugPath(); got != filepath.Join(root, place) || must(file.DWARF()).Path() != got {
				t.Errorf("found %q, want %s", got, place)
			}
			if len(file.Symbols().Named("mine")) != 1 || len(file.OwnSymbols().Named("mine")) != 0 {
				t.Errorf("%s: the static is in the debug file's table alone", place)
			}
		}
	}
	_, err := must(over(t, tree(t, files{"sys/app": app.Path, "sys/app.debug": stale})).Find(Want{Path: "/app"})).DWARF()
	wantMissing(t, err, buildID(app.Path), buildID(stale), "--debug-dir")
}

func TestDebugLinkChecksumWithoutBuildID(t *testing.T) {
	app, other := release(t, "1", "-Wl,--build-id=none"), release(t, "2", "-Wl,--build-id=none")
	if got := must(newFinder(t, Options{}).Open(app.Path)).DebugPath(); filepath.Base(got) != "app.debug" {
		t.Errorf("found %q", got)
	}
	root := tree(t, files{"app": app.Path, "app.debug": other.File("app.debug")})
	_, err := must(newFinder(t, Options{}).Open(root + "/app")).DWARF()
	wantMissing(t, err, "CRC")
}

func TestDebugFileStandsIn(t *testing.T) {
	app := release(t, "1")
	file := must(over(t, tree(t, files{"dbg/x": app.File("app.debug")})).Find(Want{Path: "/app", BuildID: buildID(app.Path)}))
	block, whole := file.TLS(), must(newFinder(t, Options{}).Open(app.Path)).TLS()
	if !file.DebugOnly() || !block.ImageUnknown || whole.ImageUnknown || block.Size != whole.Size || len(file.Symbols().ThreadLocals()) != 1 {
		t.Errorf("TLS %+v, thread-locals %+v", block, file.Symbols().ThreadLocals())
	}
	wantMissing(t, file.ReadImage(file.Entry(), make([]byte, 1)), "only a debug file")
}

// withDWZ builds "app" and moves what it shares with a copy to "common", which it knows as link.
func withDWZ(t *testing.T, shard, link string, flags ...string) *lab.Program {
	return lab.Build(t, lab.Spec{Sources: []string{"app.c"}, Flags: []string{"-DSHARD=" + shard, "-Wl,--build-id=sha1"}, After: [][]string{
		{"cp", "$OUT", "copy"},
		append([]string{"dwz", "-m", "common", "-M", link, "$OUT", "copy"}, flags...),
	}})
}

func TestFindSupplement(t *testing.T) {
	const absolute = "/usr/lib/debug/.dwz/app.debug"
	for place, app := range map[string]*lab.Program{
		"sys" + absolute:     withDWZ(t, "1", absolute),
		"dbg" + absolute:     withDWZ(t, "1", absolute),
		"sys/.dwz/app.debug": withDWZ(t, "1", "../.dwz/app.debug"),
		"dbg/renamed":        withDWZ(t, "1", absolute, "--dwarf-5"),
	} {
		root := tree(t, files{"sys/bin/app": app.Path, place: app.File("common")})
		supplement, err := must(must(over(t, root).Find(Want{Path: "/bin/app"})).DWARF()).Supplement()
		if err != nil || filepath.Clean(supplement.Path()) != filepath.Join(root, place) || supplement.Section(".debug_str") == nil {
			t.Errorf("%s is not what was found: %v", place, err)
		}
	}
	app := withDWZ(t, "1", absolute)
	root := tree(t, files{"sys/app": app.Path, "sys" + absolute: app.File("copy")})
	_, err := must(must(over(t, root).Find(Want{Path: "/app"})).DWARF()).Supplement()
	wantMissing(t, err, buildID(app.File("common")), buildID(app.Path))
}

func TestFindSplitUnits(t *testing.T) {
	app := lab.Build(t, lab.Spec{Sources: []string{"app.c"}, Compiler: lab.Clang, Flags: []string{"-DSHARD=1", "-gsplit-dwarf"}, After: [][]string{
		{"llvm-dwp", "-e", "$OUT", "-o", "app.dwp"},
	}})
	dwo := must(filepath.Glob(app.File("*.dwo")))[0]
	for _, place := range []string{"sys/build/obj/a.dwo", "sys/bin/obj/a.dwo", "sys/bin/a.dwo", "dbg/a.dwo", "dbg/build/obj/a.dwo"} {
		d := must(must(over(t, tree(t, files{"sys/bin/app": app.Path, place: dwo})).Find(Want{Path: "/bin/app"})).DWARF())
		split, err := d.Split("obj/a.dwo", "/build")
		if err != nil || split.Section(".debug_info") == nil || split.Section(".debug_info.dwo") == nil {
			t.Errorf("%s: %v", place, err)
		}
		_, err = d.Package()
		wantMissing(t, err, "app.dwp")
	}
	for _, place := range []string{"sys/bin/app.dwp", "dbg/app.dwp", "sys/usr/lib/debug/bin/app.dwp"} {
		d := must(must(over(t, tree(t, files{"sys/bin/app": app.Path, place: app.File("app.dwp")})).Find(Want{Path: "/bin/app"})).DWARF())
		if pack, err := d.Package(); err != nil || pack.Section(".debug_cu_index") == nil {
			t.Errorf("%s: %v", place, err)
		}
		_, err := d.Split("obj/a.dwo", "/build")
		wantMissing(t, err, "/build/obj/a.dwo")
	}
}
