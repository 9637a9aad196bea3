package lab

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Core ends the process with SIGABRT and returns the path of the core that the
// kernel writes. On a machine that sends cores elsewhere, gdb's gcore writes it.
func (p *Process) Core(t testing.TB) string {
	t.Helper()
	core, err := p.core(func() error { return syscall.Kill(p.PID, syscall.SIGABRT) })
	check(t, err)
	return core
}

// CoreFrom is [Process.Core] with the given thread as the one that crashes.
func (p *Process) CoreFrom(t testing.TB, tid int) string {
	t.Helper()
	// With kill, any thread of the process could take the signal.
	core, err := p.core(func() error { return syscall.Tgkill(p.PID, tid, syscall.SIGABRT) })
	check(t, err)
	return core
}

// Crash sends a line that makes the process crash by itself, and returns its core.
func (p *Process) Crash(t testing.TB, line string) string {
	t.Helper()
	core, err := p.core(func() error {
		_, err := fmt.Fprintln(p.stdin, line)
		return err
	})
	check(t, err)
	return core
}

// Sysroot returns a new folder that holds every file that the process has
// mapped, each under its own path. Call it while the process lives.
func (p *Process) Sysroot(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	check(t, p.copyMappedFiles(root))
	return root
}

// Dump is a core with all that is needed to read it on another machine.
type Dump struct {
	Core, Sysroot string
	PID           int
	Reports       Reports
}

// HostDump starts a program that is built for [HostArch] on the host, and makes it dump core.
func HostDump(t testing.TB, program *Program, args ...string) Dump {
	t.Helper()
	result, err := dumpCall.onHost(dumpSpec{Path: program.Path, Args: args, Dir: t.TempDir()})
	check(t, err)
	return result
}

type dumpSpec struct {
	Path string
	Args []string
	Dir  string
	GDB  bool // use gcore even where the kernel would do
}

func dump(spec dumpSpec) (Dump, error) {
	cmd := exec.Command(spec.Path, spec.Args...)
	cmd.Dir = spec.Dir
	p, err := start(cmd)
	if err != nil {
		return Dump{}, err
	}
	defer p.Kill()
	sysroot := filepath.Join(spec.Dir, "sysroot")
	if err := cmp.Or(p.awaitReady(), p.copyMappedFiles(sysroot)); err != nil {
		return Dump{}, err
	}
	write := p.core
	if spec.GDB {
		write = p.gcore
	}
	core, err := write(func() error { return p.cmd.Process.Signal(syscall.SIGABRT) })
	return Dump{core, sysroot, p.PID, p.Reports}, err
}

func (p *Process) core(crash func() error) (string, error) {
	pattern, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(string(pattern)) != "core" {
		return p.gcore(crash)
	}
	if err := crash(); err != nil {
		return "", err
	}
	if err := p.awaitEnd(); err != nil {
		return "", err
	}
	core := filepath.Join(p.cmd.Dir, "core")
	for _, path := range []string{core, core + "." + strconv.Itoa(p.PID)} {
		if exists(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s left no core (%v): check ulimit -H -c", p.cmd.Path, p.cmd.ProcessState)
}

// gcore makes gdb catch the crash, so that the core names the same thread and signal as the kernel's.
func (p *Process) gcore(crash func() error) (string, error) {
	core := filepath.Join(p.cmd.Dir, "core")
	gdb, err := start(exec.Command("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p", strconv.Itoa(p.PID),
		"-ex", `echo \nready\n`, "-ex", "continue", "-ex", "gcore "+core, "-ex", "kill"))
	if err != nil {
		return "", err
	}
	defer gdb.Kill()
	if err := gdb.awaitReady(); err != nil {
		return "", err
	}
	if err := cmp.Or(crash(), gdb.awaitEnd(), p.awaitEnd()); err != nil {
		return "", err
	}
	_, err = os.Stat(core)
	return core, err
}

func (p *Process) copyMappedFiles(root string) error {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.PID))
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(maps)) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), " /")
		if name == "" || !exists("/"+name) || exists(filepath.Join(root, name)) {
			continue
		}
		content, err := os.ReadFile("/" + name)
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(root, name), content, 0o755); err != nil {
			return err
		}
	}
	return nil
}

var coreLimit sync.Mutex

// startWithCoresAllowed raises the limit only for the moment that the child
// inherits it, so that other children do not litter the checkout with cores.
func startWithCoresAllowed(cmd *exec.Cmd) error {
	coreLimit.Lock()
	defer coreLimit.Unlock()
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_CORE, &usual); err != nil {
		return err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{Cur: usual.Max, Max: usual.Max}); err != nil {
		return err
	}
	return cmp.Or(cmd.Start(), syscall.Setrlimit(syscall.RLIMIT_CORE, &usual))
}
