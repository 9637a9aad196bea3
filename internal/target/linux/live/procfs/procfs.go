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
	Stack   uint64 // where the program's first stack began, with argc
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
	const stateField, flagsField, startField, stackField = 0, 6, 19, 25
	// The name may itself hold parentheses and spaces.
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if open < 0 || end < open || len(fields) <= startField {
		return Task{}, fmt.Errorf("malformed stat file: %q", text)
	}
	task := Task{
		Name: text[open+1 : end], State: fields[stateField][0],
		Started: number(fields[startField], 10), flags: number(fields[flagsField], 10),
	}
	if len(fields) > stackField {
		task.Stack = number(fields[stackField], 10)
	}
	return task, nil
}

// Status is the part of a thread's status file that tlv uses.
type Status struct {
	Process         int    // the id of the thread's process
	Tracer          int    // the thread that traces it, or 0
	InnerID         int    // its id in its own PID namespace
	Nested          bool   // that is not the namespace of /proc
	Caught, Ignored uint64 // signal n is bit n-1
	Pending         uint64 // for the thread or its process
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
			status.InnerID, status.Nested = int(number(last, 10)), strings.Count(line, "\t") > 1
		case "SigCgt":
			status.Caught = number(last, 16)
		case "SigPnd", "ShdPnd":
			status.Pending |= number(last, 16)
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

// IsOwn reports whether /proc numbers processes as tlv's system calls do. That of an outer PID
// namespace lists several ids for tlv, and any other lacks it.
func IsOwn() bool {
	text, err := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(text), "\nNSpid:")
	ids, _, _ := strings.Cut(rest, "\n")
	return err == nil && len(strings.Fields(ids)) <= 1
}
