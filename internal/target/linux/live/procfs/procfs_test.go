package procfs

import (
	"testing"

	"github.com/tlv/tlv/internal/target/backend"
)

const (
	statLine = "7 (a) (b\n) S 1 7 7 0 -1 2097216 0 0 0 0 0 0 0 0 20 0 1 0 1234 0 0\n"
	mapsLine = `00400000-00402000 r-xp 00001000 fe:00 12      /srv/a b\012c (deleted)`
)

func TestParseTask(t *testing.T) {
	task, err := parseTask(statLine)
	if err != nil || task.Name != "a) (b\n" || task.Started != 1234 || !task.InKernel() || task.Ended() {
		t.Errorf("got %+v, %v", task, err)
	}
}

func TestParseMapping(t *testing.T) {
	for line, want := range map[string]backend.Mapping{
		mapsLine: {
			Start: 0x400000, End: 0x402000, Offset: 0x1000, Path: "/srv/a b\nc", Deleted: true,
			Handle: "/proc/7/map_files/400000-402000", Read: true, Exec: true, Present: 0x2000,
		},
		"1000-2000 rw-s 00000000 00:00 0":           {Start: 0x1000, End: 0x2000, Read: true, Write: true, Shared: true, Present: 0x1000},
		"1000-2000 r--p 00000000 00:00 0    [vvar]": {Start: 0x1000, End: 0x2000, Read: true},
	} {
		if got, err := parseArea(7, line); err != nil || got.Mapping != want {
			t.Errorf("%q: got %+v, %v", line, got, err)
		}
	}
}

func FuzzParsersDoNotPanic(f *testing.F) {
	f.Add(statLine)
	f.Add(mapsLine)
	f.Fuzz(func(_ *testing.T, text string) {
		_, _ = parseTask(text)
		_, _ = parseArea(1, text)
	})
}
