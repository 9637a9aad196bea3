package node

import (
	"context"
	"errors"
	"net"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A promptConn acknowledges what it reads at once. Node confirms each request to a worker, and
// holds the answer back until that is acknowledged, which Linux would put off for 40 ms.
type promptConn struct {
	net.Conn
	raw syscall.RawConn
}

func dialPrompt(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	tcp, ok := conn.(*net.TCPConn)
	if !ok || runtime.GOOS != "linux" {
		return conn, err
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return promptConn{conn, raw}, nil
}

func (c promptConn) Read(buf []byte) (int, error) {
	const quickAck = 12 // TCP_QUICKACK, which only Linux names, and which does not last
	n, err := c.Conn.Read(buf)
	_ = c.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, quickAck, 1) }) // only speed is at stake
	return n, err
}
