package command

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
)

// pipePatience is how long a live process may have to wait for a pipe's writer.
const pipePatience = 2 * time.Second

// A pipedText is kept for a batch, because each attempt at that asks for it and a pipe gives it once.
type pipedText struct {
	text string
	err  error
}

// ReadText is the package's ReadText for an open target, when a pipe or a terminal must not block tlv.
func (in *Interpreter) ReadText(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return ReadText(path)
	}
	ctx := in.Session.Monitor.Context()
	if in.Session.Target.Pauser == nil {
		return readPipe(ctx, path)
	}
	piped, known := in.piped[path]
	if !known {
		tooSlow := fault.Failed.Errorf("%s did not end within %v, and the process cannot wait; save it to a file first", path, pipePatience)
		ctx, cancel := context.WithTimeoutCause(ctx, pipePatience, tooSlow)
		defer cancel()
		piped.text, piped.err = readPipe(ctx, path)
		in.piped[path] = piped
	}
	return piped.text, piped.err
}

func readPipe(ctx context.Context, path string) (text string, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", fault.MissingFile.Errorf("%w", err)
	}
	defer func() { _ = file.Close() }()
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	err = awaitWriter(file)
	if err == nil {
		text, err = textOf(file)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return text, err
}

// awaitWriter is needed because a FIFO that nobody has opened for writing reads as empty.
func awaitWriter(file *os.File) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(fd uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0
	})
}
