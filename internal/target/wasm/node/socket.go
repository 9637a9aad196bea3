package node

import (
	"context"
	"errors"
	"net"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A quickAckConn acknowledges what it reads at once. Node confirms each request to a worker, and
// holds the answer back until that is acknowledged, which Linux would put off for 40 ms.
type quickAckConn struct {
	net.Conn
	raw syscall.RawConn
}

func dialQuickAck(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	tcp, ok := conn.(*net.TCPConn)
	if !ok || runtime.GOOS != "linux" {
		return conn, err
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return quickAckConn{conn, raw}, nil
}

func (c quickAckConn) Read(buf []byte) (int, error) {
	const quickAck = 12 // TCP_QUICKACK, which only Linux names, and which does not last
	n, err := c.Conn.Read(buf)
	_ = c.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, quickAck, 1) }) // a failure only costs time
	return n, err
}
