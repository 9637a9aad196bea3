package editor

import (
	"bufio"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestBadRequestsGetErrors(t *testing.T) {
	t.Parallel()
	c := start(t)
	for _, content := range []string{"", "{", "[]", "null", `{"type":"event"}`, `{"type":"request","seq":"1"}`} {
		equal(t, "success of "+content, c.exchange([]byte(content)).Success, false)
	}
	c.refused("stepBack", nil, "does not support")
	c.refused("stackTrace", nil, "launch or attach first")
	c.refused("launch", nil, `needs "program"`)
	c.refused("launch", object{"program": 3}, "malformed arguments")
	c.refused("launch", object{"program": filepath.Join(t.TempDir(), "absent")}, "no such file")
	c.refused("attach", object{"processId": -1}, "needs a process id")

	c.open("launch", object{"program": shardProgram(t).Path, "stopOnEntry": true})
	c.refused("launch", object{"program": shardProgram(t).Path}, "start another")
	tid := c.stopAfter("configurationDone", 0, "entry")
	reference := c.scope(tid, 0, "Thread-locals")
	for _, n := range []int64{-1 << 63, -1, 1<<63 - 1} {
		c.do("stackTrace", object{"threadId": tid, "startFrame": n, "levels": n})
		c.do("variables", object{"variablesReference": reference, "start": n, "count": n})
		c.do("readMemory", object{"memoryReference": "0x10", "offset": n, "count": n})
		c.do("completions", object{"text": "hi", "column": n})
		c.refused("scopes", object{"frameId": n}, "unknown")
		c.refused("next", object{"threadId": n}, "no thread")
	}
	equal(t, "hits", c.evaluate(tid, "hover", "hits"), "5")
}

func TestBrokenFramingEndsTheServer(t *testing.T) {
	t.Parallel()
	for _, input := range []string{"GET / HTTP/1.1\r\n\r\n", "Content-Length: 999999999\r\n\r\n", strings.Repeat("x", 6<<20)} {
		tlv := tlvtest.Command(t, "dap")
		tlv.Stdin = strings.NewReader(input)
		result := tlvtest.Finish(t, tlv)
		equal(t, "status and output", []any{result.Status, result.Stdout}, []any{2, ""})
		contains(t, result.Stderr, "tlv: the client")
	}
}

func TestListening(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": "unix:" + socket} {
		c := start(t, "--listen", address)
		printed := strings.TrimPrefix(strings.TrimSpace(must(c.from.ReadString('\n'))), "DAP server listening at: ")
		if network == "unix" {
			equal(t, "mode", must(os.Stat(socket)).Mode().Perm(), 0o600)
		}
		stdout, conn := c.from, must(net.Dial(network, printed))
		c.to, c.from = conn, bufio.NewReader(conn)
		c.do("initialize", nil)
		c.do("disconnect", nil)
		equal(t, "further output", string(must(io.ReadAll(stdout))), "")
		equal(t, "status", c.status(), 0)
	}
	_, err := os.Stat(socket)
	equal(t, "the socket is gone", os.IsNotExist(err), true)
}
