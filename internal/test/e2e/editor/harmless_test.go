package editor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"github.com/tlv/tlv/internal/test/lab"
)

// post sends a request without waiting for its response.
func (c *client) post(command string, arguments object) int {
	c.t.Helper()
	c.seq++
	if err := dap.WriteBaseMessage(c.to, must(json.Marshal(object{"seq": c.seq, "type": "request", "command": command, "arguments": arguments}))); err != nil {
		c.t.Fatal(err)
	}
	return c.seq
}

func (c *client) responseTo(seq int) message {
	c.t.Helper()
	for {
		if m := c.read(); m.Type == "response" && m.RequestSeq == seq {
			return m
		}
	}
}

func TestCancelAndDisconnectGetPastAScript(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "endless.star")
	equal(t, "writing the script", os.WriteFile(script, []byte("while True:\n    pass\n"), 0o600), nil)
	endless := object{"expression": "-source " + script, "context": "repl"}
	process := lab.Start(t, shardProgram(t), "serve")
	for _, disconnects := range []bool{true, false} {
		c := open(t, "attach", object{"processId": process.PID, "stopOnEntry": true})
		tid := c.stopAfter("configurationDone", 0, "entry")
		running := c.post("evaluate", endless)
		c.post("cancel", object{"requestId": c.post("evaluate", endless)})
		c.post("cancel", object{"requestId": running})
		equal(t, "the answer", c.responseTo(running+1).Message, "cancelled") //nolint:misspell // the protocol's word
		equal(t, "depth", c.evaluate(tid, "hover", "inbox.depth"), "3")

		c.post("evaluate", endless)
		c.post("threads", nil)
		if disconnects {
			equal(t, "disconnect's success", c.responseTo(c.post("disconnect", nil)).Success, true)
		} else {
			equal(t, "closing", c.to.Close(), nil)
		}
		equal(t, "status", c.status(), 0)
		process.Step(t)
	}
}

func TestEditorThatStopsReading(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, shardProgram(t), "serve")
	c := open(t, "attach", object{"processId": process.PID})
	source := shardProgram(t).File("shard.c")
	logpoint := object{"line": lineOf(source, "tick"), "condition": "round == 0", "logMessage": strings.Repeat("x", 500_000)}
	equal(t, "verified", c.setInFile(source, logpoint)[0].Verified, true)
	c.do("configurationDone", nil)
	for range 15 { // each passes the logpoint once
		process.Send(t, "")
		for process.ReadLine(t) != "ready" {
			continue
		}
	}
	last := c.post("disconnect", nil)
	process.Step(t)
	equal(t, "disconnect's success", c.responseTo(last).Success, true)
	equal(t, "a count of what was dropped", strings.Contains(c.output["console"], "warning: dropped"), true)
	equal(t, "status", c.status(), 0)
}
