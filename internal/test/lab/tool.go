package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Command is one run of a program on the host. It may use built fixtures, testdata,
// and anything under t.TempDir(), where it may also write.
type Command struct {
	// Name is a path or a tool. Binutils such as "objcopy" are those for Arch,
	// and "clang" and "llvm-dwp" need no version.
	Name  string
	Args  []string
	Arch  Arch     // the default is Native
	Dir   string   // the default is the test's package
	Env   []string // added to the host's environment
	Stdin string
}

// Result is what a command did.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 if a signal ended it
}

// Tool runs a program on the host and returns its standard output.
// The test fails if the program is missing or fails.
func Tool(t testing.TB, name string, args ...string) string {
	t.Helper()
	command := Command{Name: name, Args: args}
	result := Run(t, command)
	check(t, command.failure(result))
	return result.Stdout
}

// Run is [Tool] with every option, for a program that may fail.
func Run(t testing.TB, command Command) Result {
	t.Helper()
	command.Name = toolName(command.Name, cmp.Or(command.Arch, Native))
	command.Dir = cmp.Or(command.Dir, packageDir)
	check(t, dependOnCheckout())
	result, err := runCall.onHost(command)
	check(t, err)
	return result
}

func (c Command) run() (Result, error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command(c.Name, c.Args...)
	cmd.Dir, cmd.Env = c.Dir, slices.Concat(environment, []string{"PWD=" + c.Dir}, c.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.Stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return Result{}, fmt.Errorf("%w (scripts/setup installs the tools)", err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}

func (c Command) output() (string, error) {
	result, err := c.run()
	return result.Stdout, cmp.Or(err, c.failure(result))
}

func (c Command) failure(result Result) error {
	if result.Status == 0 {
		return nil
	}
	return fmt.Errorf("%s %s: exit status %d\n%s%s", c.Name, strings.Join(c.Args, " "), result.Status, result.Stdout, result.Stderr)
}
