package dap

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
)

// Listen listens on a loopback address with a port, or on "unix:PATH". Whoever connects can run
// any program as tlv's user, so other addresses are refused.
func Listen(address string) (net.Listener, error) {
	if runtime.GOOS != "linux" {
		return nil, fault.Unsupported.Errorf("only Linux tells tlv who connects; leave out --listen to use standard input and output")
	}
	if path, ok := strings.CutPrefix(address, "unix:"); ok && path != "" {
		defer unix.Umask(unix.Umask(0o177)) // so that the socket is private from the start
		return net.Listen("unix", path)
	}
	local, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil || !local.Addr().IsLoopback() {
		return nil, fault.Syntax.Errorf("cannot listen on %q: give a loopback address such as 127.0.0.1:4711, or unix:PATH; "+
			"from another machine, go through ssh", address)
	}
	return net.Listen("tcp", local.String())
}

// Accept returns the first connection from a user. It closes any other, and tells refused why.
func Accept(listener net.Listener, uid int, refused func(error)) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		peer, err := peerOf(conn)
		if err == nil && peer == uid {
			return conn, nil
		}
		if err == nil {
			err = fault.Failed.Errorf("it comes from user %d, and only user %d may connect", peer, uid)
		}
		refused(errors.Join(err, conn.Close()))
	}
}

func peerOf(conn net.Conn) (uid int, err error) {
	if socket, ok := conn.(*net.UnixConn); ok {
		return unixPeer(socket)
	}
	ours, errOurs := netip.ParseAddrPort(conn.LocalAddr().String())
	theirs, errTheirs := netip.ParseAddrPort(conn.RemoteAddr().String())
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return 0, err
	}
	// A client may reach an IPv4 address from an IPv6 socket.
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if uid, ok := ownerIn(path, theirs, ours); ok {
			return uid, nil
		}
	}
	return 0, fault.Failed.Errorf("/proc/net/tcp does not tell who owns %s", theirs)
}

func unixPeer(socket *net.UnixConn) (uid int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	// Only Linux declares struct ucred. It starts with pid and uid: two ints, as in struct linger.
	const peerCredentials = 17 // SO_PEERCRED
	var pair *unix.Linger
	failed := raw.Control(func(fd uintptr) { pair, err = unix.GetsockoptLinger(int(fd), unix.SOL_SOCKET, peerCredentials) })
	if err := errors.Join(failed, err); err != nil {
		return 0, err
	}
	return int(uint32(pair.Linger)), nil
}

// ownerIn looks a socket up in one of the kernel's tables.
func ownerIn(path string, local, remote netip.AddrPort) (uid int, ok bool) {
	table, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer table.Close()
	for lines := bufio.NewScanner(table); lines.Scan(); {
		if uid, ok := ownerOf(lines.Text(), local, remote); ok {
			return uid, true
		}
	}
	return 0, false
}

func ownerOf(row string, local, remote netip.AddrPort) (uid int, ok bool) {
	const localColumn, remoteColumn, uidColumn, inodeColumn = 1, 2, 7, 9
	fields := strings.Fields(row)
	// A socket that its owner has closed has no inode, and is listed as root's.
	if len(fields) <= inodeColumn || fields[inodeColumn] == "0" ||
		parseEndpoint(fields[localColumn]) != local || parseEndpoint(fields[remoteColumn]) != remote {
		return 0, false
	}
	uid, err := strconv.Atoi(fields[uidColumn])
	return uid, err == nil
}

// parseEndpoint reads ADDRESS:PORT in hex, where the address is words in the machine's byte order.
func parseEndpoint(text string) netip.AddrPort {
	host, portText, _ := strings.Cut(text, ":")
	words, errHost := hex.DecodeString(host)
	port, errPort := strconv.ParseUint(portText, 16, 16)
	for i := 0; i+4 <= len(words); i += 4 {
		binary.NativeEndian.PutUint32(words[i:], binary.BigEndian.Uint32(words[i:]))
	}
	addr, ok := netip.AddrFromSlice(words)
	if errHost != nil || errPort != nil || !ok {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}
