package core

import (
	"context"
	"debug/elf"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/test/lab"
)

func pause(t *testing.T, process *lab.Process) *live.Process {
	t.Helper()
	p, err := live.Attach(process.PID, nil)
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	must(t, p.Pause(t.Context()))
	return p
}

func TestDumpOfALiveProcess(t *testing.T) {
	program := victim(t, lab.Native)
	process := lab.Start(t, program, "giant")
	p, reports := pause(t, process), process.Reports
	path := dumpTo(t, p, Options{})
	f := open(t, path)
	wantVictim(t, f, reports, 0)
	wantValues(t, f, reports, "sparse", "hole")
	for _, name := range []string{"reserved", "untouched", "excluded", "secret", "beyond"} {
		wantAbsent(t, f, reports.Named(name)[0].Address, ErrLeftOut)
	}
	if used := diskUse(t, path); used > 16<<20 {
		t.Errorf("the dump takes %d bytes of disk", used)
	}
	wantSameThreads(t, f, p)
	for _, m := range f.mappings {
		if m.Offset == 0 && strings.Contains(m.Path, "libc") && !startsELF(f, m.Start) {
			t.Errorf("the dump lacks the ELF header of %s", m.Path)
		}
	}

	worker := reports.Named("hits")[2]
	gdb := lab.Run(t, lab.Command{Name: "gdb-multiarch", Args: []string{
		"-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory /dev/null",
		"-ex", "info threads", "-ex", fmt.Sprintf("print *(long *)%#x", worker.Address),
		program.Path, dumpTo(t, p, Options{Only: []backend.Region{{Start: worker.Address, End: worker.Address + 8}}}),
	}})
	if !strings.Contains(gdb.Stdout, fmt.Sprintf("LWP %d", worker.TID)) || !strings.Contains(gdb.Stdout, "$1 = "+worker.Value) {
		t.Errorf("gdb says:\n%s%s", gdb.Stdout, gdb.Stderr)
	}
}

func wantSameThreads(t *testing.T, got, want backend.Linux) {
	t.Helper()
	gotThreads, err := got.Threads()
	must(t, err)
	wantThreads, err := want.Threads()
	must(t, err)
	if !slices.Equal(gotThreads, wantThreads) {
		t.Errorf("got threads %v, want %v", gotThreads, wantThreads)
	}
	for _, thread := range wantThreads {
		gotRegisters, err := got.Registers(thread.ID)
		must(t, err)
		wantRegisters, err := want.Registers(thread.ID)
		must(t, err)
		if !reflect.DeepEqual(gotRegisters, wantRegisters) || got.InnerID(thread.ID) != want.InnerID(thread.ID) {
			t.Errorf("thread %d: got %v, want %v", thread.ID, gotRegisters, wantRegisters)
		}
	}
}

func TestDumpOfChosenRanges(t *testing.T) {
	process := lab.Start(t, victim(t, lab.Native))
	p := pause(t, process)
	random := rand.New(rand.NewPCG(5, 6))
	stack := mappingOf(t, p, process.Reports.Named("hits")[1].Address)
	only, wanted := []backend.Region{{Start: 0x1000, End: 0x2000}}, map[uint64]bool{}
	for range 20 {
		start := stack.Start + random.Uint64N(stack.End-stack.Start)
		end := min(stack.End, start+1+random.Uint64N(5*pageSize))
		only = append(only, backend.Region{Start: start, End: end})
		for page := start / pageSize; page <= (end-1)/pageSize; page++ {
			wanted[page*pageSize] = true
		}
	}
	f := open(t, dumpTo(t, p, Options{Only: only}))
	for page := stack.Start; page < stack.End; page += pageSize {
		if !wanted[page] {
			wantAbsent(t, f, page, ErrLeftOut)
			continue
		}
		var got, want [pageSize]byte
		must(t, f.ReadMemory(page, got[:]))
		must(t, p.ReadMemory(page, want[:]))
		if got != want {
			t.Errorf("the page at %#x differs", page)
		}
	}
	wantAbsent(t, f, 0x1000, ErrUnmapped)
	wantAbsent(t, f, process.Reports.Named("hits")[0].Address, ErrLeftOut)
	if whole := open(t, dumpTo(t, p, Options{})); !slices.Equal(f.notes.files, whole.notes.files) {
		t.Errorf("the mapped files are %v, want %v", f.notes.files, whole.notes.files)
	}
}

// patchy is a process in which every other page cannot be read.
type patchy struct{ *File }

func (p patchy) ReadMemory(addr uint64, buf []byte) error {
	if addr/pageSize%2 == 0 || len(buf) > pageSize {
		return fault.Unreadable
	}
	clear(buf)
	return nil
}

func openZeros(t *testing.T, count int, size uint64) *File {
	t.Helper()
	image := synthetic(t, count, size)
	path := save(t, image)
	must(t, os.Truncate(path, int64(len(image))+int64(count)*int64(size)))
	f := open(t, path)
	f.notes.auxv = map[uint64]uint64{auxvPageSize: pageSize}
	return f
}

func TestUnreadablePagesAreLeftOutNotZeroed(t *testing.T) {
	for _, pages := range []uint64{6, 4 * spareSegments} {
		f := open(t, dumpTo(t, patchy{openZeros(t, 1, pages*pageSize)}, Options{}))
		for page := uint64(0); page < pages; page += 2 {
			wantAbsent(t, f, base+page*pageSize, ErrLeftOut)
			wantWord(t, f, base+(page+1)*pageSize, 0)
		}
	}
}

func TestDumpWithManySegments(t *testing.T) {
	const count = 66000
	last := backend.Region{Start: base + 2*(count-1)*pageSize, End: base + 2*count*pageSize}
	path := dumpTo(t, openZeros(t, count, pageSize), Options{Only: []backend.Region{last}})
	wantWord(t, open(t, path), last.Start, 0)
	said := lab.Run(t, lab.Command{Name: "readelf", Args: []string{"--file-header", "--notes", path}})
	if !strings.Contains(said.Stdout, fmt.Sprintf("65535 (%d)", count+1)) || !strings.Contains(said.Stdout, "NT_ARM_TLS") || said.Stderr != "" {
		t.Errorf("readelf says:\n%s%s", said.Stdout, said.Stderr)
	}
}

func TestUnfinishedDumpIsNoCore(t *testing.T) {
	for message, spoil := range map[string]func(*lab.Process, context.CancelFunc){
		"canceled":      func(_ *lab.Process, cancel context.CancelFunc) { cancel() },
		"process ended": func(process *lab.Process, _ context.CancelFunc) { process.Kill() },
	} {
		process := lab.Start(t, victim(t, lab.Native))
		p := pause(t, process)
		ctx, cancel := context.WithCancel(t.Context())
		chunks := 0
		m := monitor.New(&display{onProgress: func() {
			if chunks++; chunks == 3 {
				must(t, p.Resume()) // lets this test, which is also the parent, wait for the end
				spoil(process, cancel)
			}
		}})
		m.Watch(ctx)
		file, err := os.Create(filepath.Join(t.TempDir(), "dump"))
		must(t, err)
		wantMessage(t, Write(file, p, Options{Monitor: m}), message)
		must(t, file.Close())
		if Is(file.Name()) {
			t.Errorf("%s: what was written passes for a core", message)
		}
	}
}

// The sample must never change: it stands for the dumps that users keep.
func TestVersion1StaysReadable(t *testing.T) {
	sample := open(t, "testdata/version1.core")
	for _, f := range []*File{sample, open(t, dumpTo(t, sample, Options{}))} {
		threads, err := f.Threads()
		must(t, err)
		if want := []backend.Thread{{ID: 4101, Name: "server", InnerID: 1}, {ID: 4102, Name: "reactor-1", InnerID: 2}}; !slices.Equal(threads, want) {
			t.Fatalf("got %v, want %v", threads, want)
		}
		for i, thread := range threads {
			pointer, err := f.PointerRegister(thread.ID)
			must(t, err)
			wantWord(t, f, pointer, int64(100+i))
			if f.InnerID(thread.ID) != i+1 {
				t.Errorf("thread %d has the inner id %d", thread.ID, f.InnerID(thread.ID))
			}
		}
		auxv, err := f.Auxv()
		if err != nil || f.Arch().Machine != elf.EM_AARCH64 || !maps.Equal(auxv, map[uint64]uint64{auxvPageSize: 4096}) {
			t.Errorf("got %s with auxv %v, %v", f.Arch().Name, auxv, err)
		}
		wantAbsent(t, f, 0x400000, ErrLeftOut)
	}
}
