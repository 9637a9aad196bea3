// Package cli is tlv's command line: flags, subcommands and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/ui/view"
)

// The exit statuses are a contract with users' scripts.
const (
	statusAnswered    = 0
	statusFailed      = 1   // a command failed
	statusUnusable    = 2   // bad usage, or the target could not be opened
	statusSignaled    = 128 // plus the number of the signal
	statusInterrupted = statusSignaled + int(syscall.SIGINT)
)

// The collector lets garbage grow to gcPercent of what is live. A ballast counts as live though
// its pages are never touched, so that a short run collects little.
const (
	gcPercent   = 25
	ballastSize = 32 << 20
)

// errFailed is returned by a subcommand that has already shown what went wrong.
var errFailed = errors.New("a command failed")

// An app is one run of tlv.
type app struct {
	open.Options
	json   bool
	noStop bool
	noInit bool
	steps  []step

	guard   *guard
	streams *streams
}

// Main runs tlv and returns its exit status.
func Main(version string, args []string) int {
	debug.SetGCPercent(gcPercent)
	defer runtime.KeepAlive(make([]byte, ballastSize))
	g := newGuard()
	a := &app{guard: g, streams: g.streams}
	a.Monitor = g.monitor
	root := a.rootCommand(version)
	root.SetArgs(args)
	return a.finish(root.Execute())
}

// finish writes the remaining output, now that the target is closed, and returns the exit status.
func (a *app) finish(err error) int {
	unusable := err != nil && !errors.Is(err, errFailed)
	if unusable {
		a.streams.printError(err)
	}
	defer a.guard.awaitExit()
	a.guard.run(func(ctx context.Context) {
		if !a.guard.wasInterrupted() {
			a.streams.await(ctx, a.streams.stdout, a.streams.stderr)
		}
	})
	a.streams.flush(context.Background())
	switch {
	case unusable:
		return statusUnusable
	case err != nil || a.streams.stdout.Err() != nil:
		return statusFailed
	default:
		return statusAnswered
	}
}

func (a *app) rootCommand(version string) *cobra.Command {
	root := &cobra.Command{
		Use:   "tlv",
		Short: "A debugger for thread-local variables",
		Long: "tlv prints thread-local variables in every thread of a process or core, also where the\n" +
			"compiler gave them no location. Without -c or -x it starts a prompt; type help there.",
		Example:       "  tlv attach 4101 -c 'thread all print a::v1'\n  tlv core server core.4101",
		Version:       describeVersion(version),
		SilenceUsage:  true,
		SilenceErrors: true,
		Args:          cobra.ArbitraryArgs,
		RunE:          noSubcommand,
	}
	root.SuggestionsMinimumDistance = 2
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			err = fmt.Errorf("%q is not a number that the flag accepts", number.Num)
		}
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.VarP(stepFlag{&a.steps, false}, "command", "c", "run `CMD`, then detach and exit; repeatable")
	flags.VarP(stepFlag{&a.steps, true}, "file", "x", "run a `FILE` of commands, or a Starlark script if it ends in .star")
	flags.BoolVar(&a.json, "json", false, "write JSON Lines, and nothing else, to standard output")
	flags.StringVar(&a.Sysroot, "sysroot", "", "the `DIR` that holds the target's /")
	flags.StringArrayVar(&a.DebugDirs, "debug-dir", nil, "another `DIR` to search for executables, libraries and debug files; repeatable")
	flags.BoolVar(&a.noInit, "no-init", false, "do not run the init file")
	root.AddCommand(
		a.attachCommand(),
		a.coreCommand(),
		a.execCommand(),
		a.inspectCommand(),
		a.topCommand(),
		a.dapCommand(),
		a.cacheCommand(),
		a.versionCommand(root.Version),
	)
	return root
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.SetOut(os.Stderr)
		return errors.Join(cmd.Help(), errors.New("name a subcommand"))
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown subcommand %q; did you mean %s?", args[0], near[0])
	}
	return fmt.Errorf("unknown subcommand %q; see `tlv help`", args[0])
}

// arguments checks the number of a subcommand's arguments. A most of -1 is no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: tlv %s", cmd.Use)
		}
		return nil
	}
}

func describeVersion(stamped string) string {
	if info, ok := debug.ReadBuildInfo(); stamped == "" && ok {
		return info.Main.Version
	}
	return stamped
}

func (a *app) versionCommand(version string) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Show tlv's version", Args: arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			a.output().Show(versionInfo{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH})
		},
	}
}

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (v versionInfo) JSON(r *view.Records) { r.Add(v) }
func (v versionInfo) Text(p *view.Page)    { p.Linef("tlv %s (%s, %s)", v.Version, v.Go, v.Platform) }
