package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tlv/tlv/internal/ui/dap"
	"github.com/tlv/tlv/internal/ui/view"
)

func (a *app) dapCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "dap",
		Short: "Serve an editor through the Debug Adapter Protocol",
		Long: "Serve one debugging session to an editor, over standard input and output or with --listen on a socket.\n" +
			"The editor says what to launch, attach to or open. Commands from -c and -x run once it has.",
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.serveEditor(address) },
	}
	cmd.Flags().StringVar(&address, "listen", "", "wait for this user's editor on a loopback `ADDRESS` such as 127.0.0.1:4711, or on unix:PATH")
	return cmd
}

func (a *app) serveEditor(address string) (err error) {
	server := &dap.Server{Defaults: a.Options}
	server.Commands, err = a.batch()
	if err != nil {
		return err
	}
	if _, err := os.Stat(configPath("init")); err == nil && !a.noInit {
		server.Commands = append([]string{"source " + strconv.Quote(configPath("init"))}, server.Commands...)
	}
	guard := a.guard
	server.Abandon = func() { os.Exit(statusFailed) }
	catch(syscall.SIGTSTP) // and drop it: a stopped server would hold its target, and the editor could not tell
	guard.onClose(server.Close)
	guard.run(func(ctx context.Context) {
		if address == "" {
			err = server.Serve(ctx, os.Stdin, os.Stdout)
			return
		}
		var conn net.Conn
		conn, err = a.awaitEditor(ctx, address)
		if conn != nil {
			err = errors.Join(server.Serve(ctx, conn, conn), conn.Close())
		}
	})
	return errors.Join(err, guard.close())
}

// awaitEditor returns no connection and no error if ctx ends first.
func (a *app) awaitEditor(ctx context.Context, address string) (net.Conn, error) {
	listener, err := dap.Listen(address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	a.output().Show(view.Message("DAP server listening at: " + listener.Addr().String()))
	conn, err := dap.Accept(listener, os.Geteuid(), func(reason error) { a.Monitor.Warnf("refused a connection: %v", reason) })
	if ctx.Err() != nil {
		return conn, nil
	}
	return conn, err
}
