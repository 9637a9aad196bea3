package core

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/test/lab"
)

const auxvEntry = 9

// wantVictim checks what every whole core of the fixture holds.
func wantVictim(t *testing.T, f *File, reports lab.Reports, crashed int) {
	t.Helper()
	tids := reports.TIDs()
	threads, err := f.Threads()
	must(t, err)
	if len(threads) != len(tids) || threads[0].ID != tids[0] || f.PID() != tids[0] || threads[0].Name != "victim" {
		t.Fatalf("process %d has threads %v, want %v", f.PID(), threads, tids)
	}
	for _, thread := range threads {
		if (thread.Signal != 0) != (thread.ID == crashed) {
			t.Errorf("thread %d has signal %d, and thread %d crashed", thread.ID, thread.Signal, crashed)
		}
		pointer, err := f.PointerRegister(thread.ID)
		if want := reports.Find(t, thread.ID, "pointer").Address; err != nil || pointer != want {
			t.Errorf("thread %d has pointer %#x, %v; want %#x", thread.ID, pointer, err, want)
		}
		registers, err := f.Registers(thread.ID)
		must(t, err)
		if _, ok := registers.Vector(f.Arch().FirstVector); !ok || !mappingOf(t, f, registers.SP()).Write ||
			!strings.Contains(mappingOf(t, f, registers.PC()).Path, "libc") {
			t.Errorf("thread %d has implausible registers %#x", thread.ID, registers.Words)
		}
	}
	if !strings.Contains(f.CommandLine(), "/") {
		t.Errorf("the command line is %q", f.CommandLine())
	}
	wantValues(t, f, reports, "hits", "shared", "deleted")
	wantAbsent(t, f, 0x1230, ErrUnmapped)
	if m := mappingOf(t, f, reports.Named("deleted")[0].Address); !m.Deleted || filepath.Base(m.Path) != "scratch" {
		t.Errorf("the deleted file is %+v", m)
	}
	auxv, err := f.Auxv()
	must(t, err)
	if m := mappingOf(t, f, auxv[auxvEntry]); filepath.Base(m.Path) != "victim" {
		t.Errorf("the entry point is in %+v", m)
	}
}

func TestKernelCore(t *testing.T) {
	process := lab.Start(t, victim(t, lab.Native))
	worker := process.Reports.TIDs()[2]
	f := open(t, process.CoreFrom(t, worker))
	wantVictim(t, f, process.Reports, worker)
	if addr, ok := f.FaultAddress(); ok {
		t.Errorf("SIGABRT has the fault address %#x", addr)
	}
	registers, err := f.Registers(process.PID)
	must(t, err)
	wantAbsent(t, f, registers.PC(), ErrLeftOut)
}

func TestFaultAddress(t *testing.T) {
	process := lab.Start(t, victim(t, lab.Native))
	f := open(t, process.Crash(t, "fault"))
	if addr, ok := f.FaultAddress(); addr != 0x1230 || !ok {
		t.Errorf("got %#x, %v", addr, ok)
	}
}

func TestGcore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gcore")
	output := lab.Tool(t, "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory /dev/null",
		"-iex", "set print thread-events off", "-ex", "set cwd "+filepath.Dir(path), "-ex", "run", "-ex", "gcore "+path, "-ex", "kill",
		"--args", victim(t, lab.HostArch()).Path, "crash")
	reports := parseReports(output)
	f := open(t, path)
	wantValues(t, f, reports, "hits", "shared")
	for _, want := range reports.All(t, "pointer") {
		if got, err := f.PointerRegister(want.TID); got != want.Address {
			t.Errorf("thread %d has pointer %#x, %v; want %#x", want.TID, got, err, want.Address)
		}
	}
	wantCrashed(t, f, reports.TIDs()[2])
	// gdb writes no segment for a library's code: only NT_FILE says that it was mapped.
	registers, err := f.Registers(reports.TIDs()[1])
	must(t, err)
	wantAbsent(t, f, registers.PC(), ErrLeftOut)
}

func TestQemuUserCore(t *testing.T) {
	for a, emulator := range map[lab.Arch]string{lab.ARM64: "qemu-aarch64", lab.AMD64: "qemu-x86_64"} {
		dir := t.TempDir()
		// The filter keeps the core that the kernel then writes of qemu itself small.
		const script = `ulimit -c unlimited; echo 0 >/proc/self/coredump_filter; "$@" crash; mv qemu_*.core guest; rm -f core core.*`
		result := lab.Run(t, lab.Command{Name: "sh", Args: []string{"-c", script, "sh", emulator, victim(t, a, "-static").Path}, Dir: dir})
		reports := parseReports(result.Stdout)
		f := open(t, filepath.Join(dir, "guest"))
		if (f.Arch() == machine.ARM64) != (a == lab.ARM64) {
			t.Errorf("%s made a core for %s", emulator, f.Arch().Name)
		}
		wantValues(t, f, reports, "hits")
		wantCrashed(t, f, reports.TIDs()[2])
		for _, want := range reports.All(t, "pointer") {
			if got, err := f.PointerRegister(want.TID); err != nil || got != 0 && got != want.Address {
				t.Errorf("%s: thread %d has pointer %#x, %v; want 0 or %#x", emulator, want.TID, got, err, want.Address)
			}
		}
	}
}

func wantCrashed(t *testing.T, f *File, tid int) {
	t.Helper()
	threads, err := f.Threads()
	must(t, err)
	for _, thread := range threads {
		if len(threads) != 3 || (thread.Signal == backend.SigSegv) != (thread.ID == tid) {
			t.Fatalf("got %v, want three threads and SIGSEGV in %d", threads, tid)
		}
	}
}

// parseReports picks a fixture's reports out of the output of the tool that ran it.
func parseReports(output string) lab.Reports {
	var reports lab.Reports
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 4 {
			tid, tidErr := strconv.Atoi(fields[0])
			addr, addrErr := strconv.ParseUint(fields[2], 0, 64)
			if tidErr == nil && addrErr == nil {
				reports = append(reports, lab.Report{TID: tid, Name: fields[1], Address: addr, Value: fields[3]})
			}
		}
	}
	return reports
}

func TestTruncatedCore(t *testing.T) {
	// Rewriting the core puts its notes first even where gdb had to write it.
	path := dumpTo(t, open(t, lab.Start(t, victim(t, lab.Native)).Core(t)), Options{})
	image, whole := contents(t, path), open(t, path)
	notesEnd := whole.segments[0].offset
	random := rand.New(rand.NewPCG(1, 2))
	for size := whole.declared; size > notesEnd+2*pageSize; {
		size -= 1 + random.Uint64N((size-notesEnd)/2)
		must(t, os.Truncate(path, int64(size)))
		var shown display
		f := openWith(t, path, monitor.New(&shown))
		for _, s := range whole.segments {
			kept := min(s.fileSize, size-min(size, s.offset))
			got := make([]byte, min(kept, 5000))
			must(t, f.ReadMemory(s.start+kept-uint64(len(got)), got))
			if kept > 0 && !bytes.HasSuffix(image[:s.offset+kept], got) || mappingOf(t, f, s.start).Present != kept {
				t.Fatalf("cut at %d: the segment at %#x is wrong", size, s.start)
			}
			if kept < s.fileSize {
				wantAbsent(t, f, s.start+kept-min(kept, 4), ErrTruncated)
			}
		}
		if len(shown.warnings) != 1 || !strings.Contains(shown.warnings[0], "truncated") {
			t.Errorf("cut at %d: warnings %q", size, shown.warnings)
		}
	}
}

func TestBadInput(t *testing.T) {
	good := synthetic(t, 2, pageSize)
	patched := func(offset int, data ...byte) string {
		image := slices.Clone(good)
		copy(image[offset:], data)
		return save(t, image)
	}
	const firstLoad, notesAt = headerSize + programHeaderSize, headerSize + 3*programHeaderSize
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	for _, c := range []struct {
		path, message string
		is            error
		looksLikeCore bool
	}{
		{fifo + ".absent", "no such file", fault.MissingFile, false},
		{t.TempDir(), "is a directory", fault.Unsupported, false},
		{fifo, "is a pipe", fault.Unsupported, false},
		{save(t, nil), "holds no data", ErrNotELF, false},
		{"testdata/victim.c", "not an ELF file", ErrNotELF, false},
		{victim(t, lab.Native).Path, "not a core", ErrNotCore, false},
		{patched(18, byte(elf.EM_RISCV)), "unsupported architecture (EM_RISCV", fault.Unsupported, true},
		{patched(elf.EI_CLASS, byte(elf.ELFCLASS32)), "ELFCLASS32", fault.Unsupported, true},
		{save(t, good[:40]), "truncated inside its ELF header", fault.Unreadable, true},
		{save(t, good[:100]), "truncated inside its program headers", fault.Unreadable, true},
		{save(t, good[:notesAt+50]), "truncated inside its notes", fault.Unreadable, true},
		{patched(notesAt+4, 0xff, 0xff, 0xff, 0xff), "past the end", fault.Unreadable, true},
		{patched(notesAt+8, 99), "no thread", fault.Unreadable, true},
		{patched(headerSize+37, 1), "limit", fault.Unsupported, true},
		{patched(firstLoad+33, 0x20), "impossible size", fault.Unreadable, true},
		{patched(firstLoad+42, 1), "two segments", fault.Unreadable, true},
	} {
		_, err := Open(c.path, nil)
		wantMessage(t, err, c.message)
		if !errors.Is(err, c.is) || Is(c.path) != c.looksLikeCore {
			t.Errorf("%s: got %v, want %v; Is says %v", c.message, err, c.is, Is(c.path))
		}
	}
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(buf []byte, offset int64) (int, error) {
	c.bytes += len(buf)
	return c.ReaderAt.ReadAt(buf, offset)
}

func TestWorkDoesNotGrowWithTheCore(t *testing.T) {
	for _, c := range []struct {
		segments        int
		size            uint64
		read, allocated int
	}{
		{10, 10 << 30, 32 << 10, 128 << 10},
		{70000, pageSize, 70000*programHeaderSize + 32<<10, 32 << 20},
	} {
		image := synthetic(t, c.segments, c.size)
		file, err := os.OpenFile(save(t, image), os.O_RDWR, 0)
		must(t, err)
		defer file.Close()
		size := uint64(len(image)) + uint64(c.segments)*c.size
		_, err = file.WriteAt(le.AppendUint64(nil, 77), int64(size-8))
		must(t, err)

		source, f := &countingReader{ReaderAt: file}, &File{size: size}
		end := base + uint64(2*c.segments-1)*c.size
		allocated := allocatedBy(func() {
			must(t, f.load(source))
			for range 100 {
				wantWord(t, f, end-8, 77)
			}
			wantWord(t, f, base, 0)
			wantAbsent(t, f, end-4, ErrUnmapped)
		})
		if len(f.segments) != c.segments || source.bytes > c.read || allocated > uint64(c.allocated) {
			t.Errorf("%+v: found %d segments, read %d bytes and allocated %d", c, len(f.segments), source.bytes, allocated)
		}
	}
}

func FuzzCore(f *testing.F) {
	f.Add(append(synthetic(f, 2, 16), "thirty-two bytes for two pieces."...))
	f.Add(contents(f, "testdata/version1.core"))
	f.Fuzz(func(t *testing.T, image []byte) {
		core := &File{size: uint64(len(image))}
		if core.load(bytes.NewReader(image)) != nil {
			return
		}
		var previousEnd uint64
		for _, m := range core.mappings {
			if m.Start < previousEnd || m.End <= m.Start || m.Present > m.End-m.Start {
				t.Fatalf("mapping %+v follows %#x", m, previousEnd)
			}
			previousEnd = m.End
			must(t, core.ReadMemory(m.Start, make([]byte, m.Present)))
			if m.Present < m.End-m.Start && core.ReadMemory(m.Start+m.Present, make([]byte, 1)) == nil {
				t.Fatalf("read beyond what %+v holds", m)
			}
		}
	})
}
