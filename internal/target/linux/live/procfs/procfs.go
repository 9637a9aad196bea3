// Package procfs reads what Linux's /proc says about processes and threads.
package procfs

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tlv/tlv/internal/target/backend"
)

// Path names a file about a process or, given its id, any one thread.
func Path(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

func taskPath(pid, tid int, name string) string {
	return Path(pid, "task/"+strconv.Itoa(tid)+"/"+name)
}

// Threads lists a process's threads, the main one first and the others by id. The main
// thread stays listed after it has exited.
func Threads(pid int) ([]int, error) {
	dir, err := os.Open(Path(pid, "task"))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	tids := make([]int, 0, len(names))
	for _, name := range names {
		if tid, err := strconv.Atoi(name); err == nil {
			tids = append(tids, tid)
		}
	}
	return Sorted(pid, tids), err
}

// Sorted puts tids in order, and the main thread first.
func Sorted(pid int, tids []int) []int {
	slices.Sort(tids)
	if i := slices.Index(tids, pid); i > 0 {
		copy(tids[1:], tids[:i])
		tids[0] = pid
	}
	return tids
}

// CountThreads returns how many threads [Threads] would list, in constant time.
func CountThreads(pid int) (int, error) {
	var info syscall.Stat_t
	err := syscall.Stat(Path(pid, "task"), &info)
	return int(info.Nlink) - 2, err
}

// Task is the part of a thread's stat file that tlv uses.
type Task struct {
	Name    string
	State   byte   // as ps shows it
	Started uint64 // in clock ticks since boot; tells apart threads that had the same id
	flags   uint64
}

// Ended reports whether the thread has exited, or is past the point where it could stop.
func (t Task) Ended() bool {
	const exiting = 0x4
	return t.State == 'Z' || t.State == 'X' || t.flags&exiting != 0
}

// InKernel reports whether this is a kernel thread.
func (t Task) InKernel() bool { return t.flags&0x200000 != 0 }

// ReadTask describes a thread of a process.
func ReadTask(pid, tid int) (Task, error) {
	text, err := os.ReadFile(taskPath(pid, tid, "stat"))
	if err != nil {
		return Task{}, err
	}
	return parseTask(string(text))
}

// Alive reports whether a process has this thread, and it has not ended.
func Alive(pid, tid int) bool {
	task, err := ReadTask(pid, tid)
	return err == nil && !task.Ended()
}

func parseTask(text string) (Task, error) {
	const stateField, flagsField, startField = 0, 6, 19
	// The name may itself hold parentheses and spaces.
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if open < 0 || end < open || len(fields) <= startField {
		return Task{}, fmt.Errorf("malformed stat file: %q", text)
	}
	return Task{
		Name: text[open+1 : end], State: fields[stateField][0],
		Started: number(fields[startField], 10), flags: number(fields[flagsField], 10),
	}, nil
}

// Status is the part of a thread's status file that tlv uses.
type Status struct {
	Process         int    // the id of the thread's process
	Tracer          int    // the thread that traces it, or 0
	InnerID         int    // its id in its own PID namespace
	Caught, Ignored uint64 // signal n is bit n-1
}

// ReadStatus describes a thread.
func ReadStatus(tid int) (Status, error) {
	text, err := os.ReadFile(Path(tid, "status"))
	status := Status{InnerID: tid}
	for line := range strings.Lines(string(text)) {
		key, _, _ := strings.Cut(line, ":")
		last := strings.TrimSpace(line[strings.LastIndexByte(line, '\t')+1:])
		switch key {
		case "Tgid":
			status.Process = int(number(last, 10))
		case "TracerPid":
			status.Tracer = int(number(last, 10))
		case "NSpid":
			status.InnerID = int(number(last, 10))
		case "SigCgt":
			status.Caught = number(last, 16)
		case "SigIgn":
			status.Ignored = number(last, 16)
		}
	}
	return status, err
}

// number parses a field that the kernel wrote, and gives 0 for anything else.
func number(text string, base int) uint64 {
	n, _ := strconv.ParseUint(text, base, 64)
	return n
}

// Blocked returns the program counter and stack pointer of a thread that is asleep.
func Blocked(pid, tid int) (pc, sp uint64, ok bool) {
	text, _ := os.ReadFile(taskPath(pid, tid, "syscall")) // one word for a thread that runs
	fields := strings.Fields(string(text))
	if len(fields) < 3 {
		return 0, 0, false
	}
	return number(fields[len(fields)-1], 0), number(fields[len(fields)-2], 0), true
}

// Auxv reads the auxiliary vector through a living thread.
func Auxv(tid int) (map[uint64]uint64, error) {
	data, err := os.ReadFile(Path(tid, "auxv"))
	vector := map[uint64]uint64{}
	for ; len(data) >= 16; data = data[16:] {
		if key := binary.LittleEndian.Uint64(data); key != 0 {
			vector[key] = binary.LittleEndian.Uint64(data[8:])
		}
	}
	return vector, err
}

// Mappings reads the address space through a living thread.
func Mappings(tid int) ([]backend.Mapping, error) {
	text, err := os.ReadFile(Path(tid, "maps"))
	if err != nil {
		return nil, err
	}
	var mappings []backend.Mapping
	for line := range strings.Lines(string(text)) {
		m, err := parseMapping(tid, strings.TrimSuffix(line, "\n"))
		if err != nil {
			return nil, err
		}
		mappings = append(mappings, m)
	}
	return mappings, nil
}

// parseMapping reads "START-END PERMISSIONS OFFSET DEVICE INODE   NAME".
func parseMapping(tid int, line string) (backend.Mapping, error) {
	fields := strings.SplitN(line+" ", " ", 6)
	if len(fields) < 6 || len(fields[1]) < 4 {
		return backend.Mapping{}, fmt.Errorf("malformed line in maps file: %q", line)
	}
	start, end, _ := strings.Cut(fields[0], "-")
	may, name := fields[1], strings.TrimSuffix(strings.TrimLeft(fields[5], " "), " ")
	m := backend.Mapping{
		Start: number(start, 16), End: number(end, 16), Offset: number(fields[2], 16),
		Read: may[0] == 'r', Write: may[1] == 'w', Exec: may[2] == 'x', Shared: may[3] == 's',
	}
	// The kernel's own data pages cannot be read from outside.
	if m.Read && !strings.HasPrefix(name, "[vvar") && name != "[vsyscall]" {
		m.Present = m.End - m.Start
	}
	if strings.HasPrefix(name, "/") {
		m.Path, m.Deleted = strings.CutSuffix(strings.ReplaceAll(name, `\012`, "\n"), " (deleted)")
		m.Handle = Path(tid, fmt.Sprintf("map_files/%x-%x", m.Start, m.End))
	}
	return m, nil
}
