package harm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, source string) *lab.Program {
	t.Helper()
	return lab.Build(t, lab.Spec{Sources: []string{source}})
}

// status returns the value of a line in a process's status file.
func status(t *testing.T, p *lab.Process, key string) string {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
	check(t, err)
	_, rest, found := strings.Cut(string(text), "\n"+key+":")
	if !found {
		t.Fatalf("no %s in\n%s", key, text)
	}
	return strings.Fields(rest)[0]
}

// wantAlive requires spin.c to run on to its end.
func wantAlive(t *testing.T, p *lab.Process) {
	t.Helper()
	p.Send(t, "")
	if state := p.Wait(t); !state.Success() || p.ReadLine(t) != "alive" {
		t.Errorf("the process ended with %v", state)
	}
}

// A user runs programs from a folder that is open to all.
type user struct {
	attributes *syscall.SysProcAttr
	home       string
}

// newUser returns one with an id and capabilities, if the test runs as root, and otherwise the test's own.
func newUser(t *testing.T, id uint32, capabilities ...uintptr) user {
	t.Helper()
	u := user{home: t.TempDir()}
	check(t, os.Chmod(filepath.Dir(u.home), 0o755))
	check(t, os.Chmod(u.home, 0o777))
	if os.Getuid() == 0 && id != 0 {
		u.attributes = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}, AmbientCaps: capabilities}
	}
	return u
}

func (u user) adopt(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	cmd.Dir, cmd.SysProcAttr = u.home, u.attributes
	cmd.Env = append(cmd.Environ(), "XDG_CACHE_HOME="+u.home, "XDG_CONFIG_HOME="+u.home)
	if u.attributes == nil {
		return cmd
	}
	copied := filepath.Join(u.home, filepath.Base(cmd.Path))
	if _, err := os.Stat(copied); err != nil {
		// A child copies it, since a descriptor open for writing here could keep it from running.
		check(t, exec.Command("cp", cmd.Path, copied).Run())
	}
	cmd.Path = copied
	return cmd
}

func (u user) start(t *testing.T, source string, args ...string) *lab.Process {
	t.Helper()
	return lab.StartCommand(t, u.adopt(t, exec.Command(build(t, source).Path, args...)))
}

// tlv runs commands with --json.
func (u user) tlv(t *testing.T, target []string, commands ...string) (tlvtest.Records, lab.Result) {
	t.Helper()
	args := append(slices.Clone(target), "--json")
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	result := tlvtest.Finish(t, u.adopt(t, tlvtest.Command(t, args...)))
	return tlvtest.Parse(t, result.Stdout), result
}

// answers gives the JSON value of each expression, or a part of the message that it is unreadable with.
type answers map[string]string

func (a answers) commands() (commands []string) {
	for expr := range a {
		commands = append(commands, "print "+expr)
	}
	slices.Sort(commands)
	return commands
}

func (a answers) match(t *testing.T, records tlvtest.Records) {
	t.Helper()
	for expr, want := range a {
		got := records.Find(t, 0, expr)
		isReason := strings.Contains(want, " ")
		if isReason && (got.Error.Code != "unreadable" || !strings.Contains(got.Error.Message, want)) || !isReason && string(got.Value) != want {
			t.Errorf("got %s, want %s", got.Line, want)
		}
	}
}

// ask requires the answers from a target, after some other commands.
func (u user) ask(t *testing.T, target []string, want answers, first ...string) lab.Result {
	t.Helper()
	records, result := u.tlv(t, target, append(first, want.commands()...)...)
	want.match(t, records)
	return result
}
