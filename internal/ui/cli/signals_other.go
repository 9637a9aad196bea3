//go:build !linux

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// Other systems have no native process to keep from harm.

func isIgnored(number syscall.Signal) bool { return signal.Ignored(number) }

func disarmReservedSignals() {}

func stopSelf() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) }

type unstoppable struct{ *os.File }
