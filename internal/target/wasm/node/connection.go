package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
)

const (
	// answerTimeout bounds the wait for a connection, and for the answer to any request.
	answerTimeout = 20 * time.Second
	// maxMessage is above the largest module that the inspector hands out, in base64.
	maxMessage = 768 << 20
	// mainSession stands for the main thread, which needs no session.
	mainSession = ""
)

var (
	errNoAnswer = fault.Unreadable.Errorf("Node's inspector does not answer")
	errExited   = fault.Unreadable.Errorf("the worker has exited")
)

// A message is a request, an answer or an event of the inspector's protocol.
type message struct {
	ID     int             `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *struct {
		Message string `json:"message"`
	} `json:"error,omitempty"`
}

// params are the arguments of a request.
type params map[string]any

// A connection carries requests to Node's main thread, and through it to the workers.
type connection struct {
	socket *websocket.Conn
	// onEvent runs on the goroutine that receives.
	onEvent func(session string, event message)
	ended   context.Context // whose cause says why
	end     context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// dial connects to url and nowhere else: it uses no proxy, and follows no redirect.
func dial(ctx context.Context, url string, onEvent func(string, message)) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errNoAnswer)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: &http.Client{
		Transport:     &http.Transport{DialContext: dialQuickAck, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	const hint = "give the whole URL that `node --inspect` printed"
	switch {
	case err != nil && response != nil:
		return nil, fmt.Errorf("%s is not a Node inspector: it answered HTTP %d; %s", url, response.StatusCode, hint)
	case err != nil:
		return nil, fmt.Errorf("cannot connect to %s: %w; %s", url, err, hint)
	}
	socket.SetReadLimit(maxMessage)
	c := &connection{socket: socket, onEvent: onEvent, waiting: map[int]chan message{}}
	c.ended, c.end = context.WithCancelCause(context.Background())
	go c.receive()
	return c, nil
}

// close ends the sessions of all threads, which makes Node resume them.
func (c *connection) close(reason error) {
	c.end(reason)
	_ = c.socket.CloseNow() // it fails only if the socket is closed already
}

func (c *connection) receive() {
	for {
		_, data, err := c.socket.Read(c.ended)
		if err != nil {
			c.close(fault.Unreadable.Errorf("the connection to Node's inspector was dropped: %w", err))
			return
		}
		if err := c.dispatch(mainSession, data); err != nil {
			c.close(fault.Unreadable.Errorf("the server does not speak the protocol of Node's inspector: %w", err))
			return
		}
	}
}

func (c *connection) dispatch(session string, data []byte) error {
	var m message
	if err := json.Unmarshal(data, &m); err != nil {
		return err
	}
	switch {
	case m.ID != 0 && m.Result == nil && m.Error == nil:
		return errors.New("an answer has no result")
	case m.ID != 0:
		c.mu.Lock()
		defer c.mu.Unlock()
		if answer := c.waiting[m.ID]; answer != nil {
			answer <- m
			delete(c.waiting, m.ID)
		}
	case m.Method == "NodeWorker.receivedMessageFromWorker" && session == mainSession:
		var wrapped struct{ SessionID, Message string }
		if err := json.Unmarshal(m.Params, &wrapped); err != nil || wrapped.SessionID == mainSession {
			return errors.New("a worker's message has no session")
		}
		return c.dispatch(wrapped.SessionID, []byte(wrapped.Message))
	case m.Method == "NodeRuntime.waitingForDisconnect" && session == mainSession:
		c.close(fault.Unreadable.Errorf("the Node process has exited"))
	default:
		c.onEvent(session, m)
	}
	return nil
}

// send sends a request without waiting. A thread handles its requests in order.
func (c *connection) send(session, method string, arguments params, answer chan message) (int, error) {
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	if answer != nil {
		c.waiting[id] = answer
	}
	c.mu.Unlock()
	request := params{"id": id, "method": method}
	if arguments != nil {
		request["params"] = arguments
	}
	data, err := json.Marshal(request)
	if err != nil {
		return id, err
	}
	if session != mainSession {
		_, err := c.send(mainSession, "NodeWorker.sendMessageToWorker", params{"sessionId": session, "message": string(data)}, nil)
		return id, err
	}
	// The user's context is not used, since a write that is cut short closes the socket.
	ctx, cancel := context.WithTimeout(c.ended, answerTimeout)
	defer cancel()
	if err := c.socket.Write(ctx, websocket.MessageText, data); err != nil {
		c.close(fault.Unreadable.Errorf("the connection to Node's inspector was dropped: %w", err))
	}
	return id, context.Cause(c.ended)
}

// call sends a request to a thread, and decodes the answer into result, unless that is nil.
func (c *connection) call(ctx context.Context, t *thread, method string, arguments params, result any) error {
	answer := make(chan message, 1)
	id, err := c.send(t.session, method, arguments, answer)
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()
	if err != nil {
		return err
	}
	select {
	case m := <-answer:
		if m.Error != nil {
			return fault.Unreadable.Errorf("the inspector refused %s: %s", method, m.Error.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-t.exited:
		return errExited
	case <-c.ended.Done():
		return context.Cause(c.ended)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(answerTimeout):
		return errNoAnswer
	}
}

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
