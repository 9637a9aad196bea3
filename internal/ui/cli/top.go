package cli

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/top"
)

// topFlags are the options of one run of top.
type topFlags struct {
	interval      seconds
	count         uint
	sort, threads string
	reversed      bool
}

// seconds is a flag's duration, which may be a bare number.
type seconds time.Duration

func (s *seconds) String() string { return time.Duration(*s).String() }
func (s *seconds) Type() string   { return "duration" }

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	*s = seconds(duration)
	if err != nil || duration <= 0 {
		return errors.New("give a time above zero, such as 2, 0.5 or 100ms")
	}
	return nil
}

func (a *app) topCommand() *cobra.Command {
	flags := topFlags{interval: seconds(time.Second)}
	cmd := &cobra.Command{
		Use:   "top PID EXPR...",
		Short: "Show a live table of expressions in every thread",
		Long: "Show a live table of expressions in every thread, with the change per second of each number.\n" +
			"Each thread is stopped once, to read its thread pointer, or with --nonblocking never. Otherwise\n" + top.Caveat + ".\n" +
			"Commands from -c and -x, such as label, run once before the first sample.",
		Example: "  tlv top 4101 stats.reads stats.writes --sort stats.reads/s\n  tlv top 4101 stats.reads --json --interval 0.1 --count 50",
		Args:    arguments(2, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			if open.IsInspector(args[0]) {
				return fault.Unsupported.Errorf("top is unsupported for WebAssembly, which can be read only while it is paused; use `tlv attach`")
			}
			lines, err := a.batch()
			if err != nil {
				return err
			}
			attach := func() (*session.Session, error) { return a.attach(args[0]) }
			return a.withSession(attach, func(s *session.Session, guard *guard) error {
				in := a.interpreter(s, a.aside())
				a.initialize(in, guard)
				guard.run(func(ctx context.Context) {
					if guard.wasInterrupted() || in.Run(ctx, lines, false).Err != nil {
						err = errFailed
						return
					}
					err = a.top(ctx, s, args[1:], flags, guard)
				})
				return err
			})
		},
	}
	cmd.Flags().Var(&flags.interval, "interval", "the time between samples")
	cmd.Flags().UintVar(&flags.count, "count", 0, "stop after `N` samples")
	cmd.Flags().StringVar(&flags.sort, "sort", "", "sort by an `EXPR`, or by EXPR/s for its rate, largest first")
	cmd.Flags().BoolVar(&flags.reversed, "reverse", false, "sort the other way")
	cmd.Flags().StringVar(&flags.threads, "threads", "all", "show the threads that a `SELECTOR` names, as for the thread command")
	a.addNonblockingFlag(cmd)
	return cmd
}

func (a *app) top(ctx context.Context, s *session.Session, expressions []string, flags topFlags, guard *guard) error {
	sampler, err := top.NewSampler(s, expressions, flags.threads)
	if err != nil {
		return err
	}
	loop := top.Loop{Sampler: sampler, Interval: time.Duration(flags.interval), Count: int(flags.count), Output: a.output()}
	loop.Order, err = sampler.ParseOrder(flags.sort)
	if err != nil {
		return err
	}
	loop.Order.Reversed = flags.reversed
	loop.Suspensions = a.Monitor.Suspensions()
	if !a.json && flags.count == 0 && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		loop.OpenScreen = func() (*top.Screen, error) {
			screen, err := top.NewScreen(os.Stdin, os.Stdout, a.streams.stdout, a.page().Color)
			if err == nil {
				guard.onClose(screen.Close)
			}
			return screen, err
		}
	} else {
		a.Monitor.Warnf("%s", top.Caveat)
	}
	if err := loop.Run(ctx); err != nil && fault.CodeOf(err) != fault.Interrupted {
		a.streams.printError(err)
		return errFailed
	}
	return nil
}
