package values_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// checkCachedGuards lists a fixture's variables with an empty, a filled and a damaged cache.
func checkCachedGuards(t *testing.T, process *lab.Process) {
	cache := t.TempDir()
	list := func() (output string, entry os.FileInfo) {
		cmd := tlvtest.Command(t, append(tlvtest.Attach(process), "-c", "thread all tls ^(unused|numbers|counter)$")...)
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache)
		output = tlvtest.Finish(t, cmd).Stdout
		paths, _ := filepath.Glob(filepath.Join(cache, "tlv", "*-guards-*"))
		if len(paths) != 1 {
			t.Fatalf("want one entry of guards, got %q", paths)
		}
		entry, err := os.Stat(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		return output, entry
	}
	want, written := list()
	requireAll(t, want, "(not-constructed)")
	if got, entry := list(); got != want || !os.SameFile(entry, written) {
		t.Errorf("a later run should learn nothing new, and say\n%s\nbut says\n%s", want, got)
	}
	path := filepath.Join(cache, "tlv", written.Name())
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	clear(data[len(data)/4 : len(data)/2])
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, _ := list(); got != want {
		t.Errorf("with a damaged cache, want\n%s\ngot\n%s", want, got)
	}
}
