package dap

import (
	"bufio"
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/ui/spool"
)

func TestListenRefusesAllButLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "127.0.0.1", "unix:", "4711"} {
		if listener, err := Listen(address); !errors.Is(err, fault.Syntax) {
			t.Errorf("%s: %v, %v", address, listener, err)
		}
	}
}

func TestAcceptRefusesAnotherUser(t *testing.T) {
	for _, address := range []string{"localhost:0", "unix:" + filepath.Join(t.TempDir(), "s")} {
		for _, uid := range []int{os.Geteuid(), os.Geteuid() + 1} {
			listener, err := Listen(address)
			if err != nil {
				t.Fatal(err)
			}
			client, err := net.Dial(listener.Addr().Network(), listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			var refusal string
			conn, _ := Accept(listener, uid, func(reason error) { refusal = reason.Error(); listener.Close() })
			if same := uid == os.Geteuid(); (conn != nil) != same || strings.Contains(refusal, "comes from user") == same {
				t.Errorf("%s for user %d: %v, %q", address, uid, conn, refusal)
			}
			client.Close()
			listener.Close()
		}
	}
}

const (
	openRow   = "3: 0000000000000000FFFF00000100007F:9C40 0000000000000000FFFF00000100007F:1267 01 0:0 00:0 0 1000 0 5512 1"
	closedRow = "3: 0100007F:9C40 0100007F:1267 05 0:0 03:0 0 0 0 0 3"
)

func TestAClosedSocketIsNotRoots(t *testing.T) {
	client, server := netip.MustParseAddrPort("127.0.0.1:40000"), netip.MustParseAddrPort("127.0.0.1:4711")
	if uid, ok := ownerOf(openRow, client, server); !ok || uid != 1000 {
		t.Errorf("open: %d, %v", uid, ok)
	}
	if uid, ok := ownerOf(closedRow, client, server); ok {
		t.Errorf("closed: %d", uid)
	}
}

func TestOutputKeepsCharactersWhole(t *testing.T) {
	text, random := strings.Repeat("aé€😀", 50), rand.New(rand.NewPCG(1, 2))
	var wire bytes.Buffer
	out := &stream{editor: &sender{to: spool.New(&wire, func() {})}}
	for rest := []byte(text); len(rest) > 0; {
		n, _ := out.Write(rest[:min(1+random.IntN(5), len(rest))])
		rest = rest[n:]
	}
	out.editor.flush(t.Context())
	var got string
	for from := bufio.NewReader(&wire); len(got) < len(text); {
		message, err := protocol.ReadProtocolMessage(from)
		if err != nil {
			t.Fatal(err)
		}
		got += message.(*protocol.OutputEvent).Body.Output
	}
	if got != text {
		t.Errorf("got %q", got)
	}
}

func TestHandlesAreBoundedAndNeverReused(t *testing.T) {
	var h handles[int]
	for i := range maxHandles + 10 {
		h.add(i)
	}
	if _, err := h.get(10); err == nil || len(h.items) != maxHandles {
		t.Errorf("%d handles, the tenth giving %v", len(h.items), err)
	}
	if h.clear(); h.add(0) != maxHandles+11 {
		t.Error("a number was used again")
	}
}

func TestHitConditions(t *testing.T) {
	for text, want := range map[string]string{"2": "-x--", "==2": "-x--", ">= 2": "-xxx", ">2": "--xx", "<2": "x---", "<=2": "xx--", "%2": "-x-x"} {
		stops, err := parseHitCondition(text)
		if err != nil {
			t.Fatal(err)
		}
		for i, mark := range want {
			if stops(i+1) != (mark == 'x') {
				t.Errorf("%q is wrong about hit %d", text, i+1)
			}
		}
	}
}

func FuzzParsersDoNotPanic(f *testing.F) {
	for _, seed := range []string{"Content-Length: 2\r\n\r\n{}", "% 3", "x is {a.b} {", openRow} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, text string) {
		_ = readRequests(strings.NewReader(text), func(*request) bool { return true })
		if stops, err := parseHitCondition(text); err == nil {
			stops(1)
		}
		_, _ = parseLogMessage(text)
		ownerOf(text, netip.AddrPort{}, netip.AddrPort{})
	})
}
