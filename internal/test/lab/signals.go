package lab

import (
	"os"
	"os/signal"
	"syscall"
)

// Tests send these signals to the programs that they start. Under nohup or in the background those would
// inherit ignoring them, but a signal that is caught has its default action in a child.
func init() {
	for _, number := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
}
