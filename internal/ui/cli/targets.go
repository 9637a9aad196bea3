package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/ui/inspect"
)

func (a *app) attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach PID",
		Short: "Attach to a running process",
		Long: "Attach to a running process. With -c or -x, names and types are resolved first, and the process\n" +
			"is paused only to read its memory. At the prompt it stays paused, unless --no-stop is given.\n" +
			"With --nonblocking it is never paused.\n" +
			"For WebAssembly, give the ws:// URL that `node --inspect` prints in place of PID.",
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.debug(func() (*session.Session, error) { return a.attach(args[0]) })
		},
	}
	cmd.Flags().BoolVar(&a.noStop, "no-stop", false, "leave the process running, and pause it only within each command")
	a.addNonblockingFlag(cmd)
	return cmd
}

func (a *app) addNonblockingFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.Nonblocking, "nonblocking", false, "never stop a thread; values can be torn, and there are no registers, stacks or writes")
}

func (a *app) attach(target string) (*session.Session, error) {
	a.guard.delaySuspension()
	if open.IsInspector(target) {
		if a.Nonblocking {
			return nil, fault.Unsupported.Errorf("--nonblocking is unsupported for WebAssembly, which can be read only while it is paused")
		}
		return a.Inspector(target)
	}
	pid, err := strconv.Atoi(target)
	if err != nil || pid <= 0 {
		return nil, fmt.Errorf("%q is not a process id; pgrep finds one by name", target)
	}
	return a.Attach(pid)
}

func (a *app) coreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "core [EXE] CORE",
		Short: "Open a core file of any supported architecture",
		Long: "Open a core file, which may be compressed. Without EXE, the executable is found by the path and\n" +
			"build ID that the core records. For WebAssembly, give the module and a coredump or memory image.",
		Args: arguments(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				args = []string{"", args[0]}
			}
			return a.debug(func() (*session.Session, error) { return a.Core(args[0], args[1]) })
		},
	}
}

func (a *app) execCommand() *cobra.Command {
	var input string
	cmd := &cobra.Command{
		Use:   "exec PROG [-- ARGS]",
		Short: "Start a program, stopped at its entry point",
		Long:  "Start a program, stopped at its entry point with its libraries loaded. It ends when tlv does.",
		Args:  arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			program := live.Command{Path: findProgram(args[0]), Args: args[1:], Stdout: os.Stdout, Stderr: os.Stderr}
			if a.json {
				program.Stdout = os.Stderr
			}
			// Otherwise standard input is tlv's own.
			if len(a.steps) > 0 && !isTerminal(os.Stdin) {
				program.Stdin = os.Stdin
			}
			if input != "" {
				file, err := os.Open(input)
				if err != nil {
					return fmt.Errorf("--stdin: %w", err)
				}
				defer func() { _ = file.Close() }()
				program.Stdin = file
			}
			return a.debug(func() (*session.Session, error) { return a.Launch(program) })
		},
	}
	cmd.Flags().StringVar(&input, "stdin", "", "give the program a `FILE` as its standard input")
	return cmd
}

// findProgram prefers a file in the working folder to one on the PATH, as gdb does.
func findProgram(name string) string {
	if _, err := os.Stat(name); err != nil {
		if onPath, err := exec.LookPath(name); err == nil {
			return onPath
		}
	}
	return name
}

func (a *app) inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe the thread-locals of an executable, library or object file",
		Long: "Describe a file's thread-locals, with no process: what they cost each thread, their initial\n" +
			"values, whether DWARF gives them a location, and how the code reaches them.",
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(a.steps) > 0 {
				return errors.New("inspect has no process to run commands on; leave out -c and -x")
			}
			file, closeFile, err := a.File(args[0])
			if err != nil {
				return err
			}
			guard := a.guard
			guard.onClose(closeFile)
			guard.run(func(context.Context) {
				var report *inspect.Report
				report, err = inspect.File(file, a.Monitor)
				if err == nil {
					a.output().Show(report)
				}
			})
			return errors.Join(err, guard.close())
		},
	}
}
