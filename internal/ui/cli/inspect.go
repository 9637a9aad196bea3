package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tlv/tlv/internal/ui/inspect"
)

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
			guard := newGuard(a.Monitor)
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
