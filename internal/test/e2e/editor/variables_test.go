package editor

import (
	"fmt"
	"testing"

	"github.com/google/go-dap"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestVariablesAndTheConsole(t *testing.T) {
	t.Parallel()
	c := open(t, "launch", object{"program": lab.Build(t, lab.Spec{Sources: []string{"shapes.cpp"}}).Path})
	done := c.set("setFunctionBreakpoints", object{"name": "done"})[0]
	tid := c.stopAfter("configurationDone", 0, "function breakpoint")
	threadLocals := c.scope(tid, 0, "Thread-locals")

	// show also checks that each row's evaluateName leads to that row.
	show := func(rows []dap.Variable) (text string) {
		for _, row := range rows {
			if text += row.Name + "=" + row.Value + " "; row.EvaluateName != "" {
				equal(t, row.EvaluateName, c.evaluate(tid, "watch", row.EvaluateName), row.Value)
			}
		}
		return text
	}
	below := func(name string) int { return c.row(threadLocals, name).VariablesReference }
	equal(t, "hidden by an argument", show([]dap.Variable{c.row(threadLocals, "depth")}), "depth=9 ")
	equal(t, "length", c.row(threadLocals, "app::squares").IndexedVariables, 2500)
	equal(t, "the end of a vector", show(c.rows(below("app::squares"), 2498, 100)), "[2498]=6240004 [2499]=6245001 ")
	equal(t, "a page of a list", show(c.rows(below("app::chain"), 1200, 2)), "[1200]=1200 [1201]=1201 ")
	equal(t, "a multimap", show(c.rows(below("app::ages"), 0, 0)), "[1]=10 [1] #1=11 [2]=20 ")
	equal(t, "a page of it", show(c.rows(below("app::ages"), 1, 1)), "[1] #1=11 ")
	equal(t, "a dynamic type", show(c.rows(below("app::shape"), 0, 0)), "Base={id: 1} id=2 extra=3 ")
	equal(t, "its base", show(c.rows(c.row(below("app::shape"), "Base").VariablesReference, 0, 0)), "id=1 ")
	equal(t, "an empty vector", below("app::untouched"), 0)

	unpaged := c.rows(below("app::chain"), 0, 0)
	equal(t, "rows for a client that does not page", len(unpaged), 1001)
	equal(t, "the rest", show(c.rows(unpaged[1000].VariablesReference, 0, 1)), "[1000]=1000 ")

	c.do("setVariable", object{"variablesReference": below("app::squares"), "name": "[2000]", "value": "-1"})
	c.do("setVariable", object{"variablesReference": below("app::ages"), "name": "[1] #1", "value": "12"})
	equal(t, "set", c.evaluate(tid, "hover", "app::squares[2000]")+c.evaluate(tid, "hover", "app::ages"), "-1{1: 10, 1: 12, 2: 20}")

	for _, context := range []string{"hover", "watch", "clipboard", ""} {
		c.refused("evaluate", object{"expression": "depth = 0", "context": context}, "only the debug console")
	}
	equal(t, "a minus", c.evaluate(tid, "repl", "-depth"), "-4")
	c.evaluate(tid, "repl", "depth = 6")
	contains(t, c.evaluate(tid, "repl", "-print depth"), "6")
	contains(t, c.evaluate(tid, "repl", "`tls depth"), "9")
	c.evaluate(tid, "repl", "-alias go continue")
	for _, line := range []string{"-continue", "`n", "-go", "-restart", "-detach", "-exit"} {
		c.refused("evaluate", object{"expression": line, "context": "repl"}, "its own controls")
	}
	c.evaluate(tid, "repl", fmt.Sprint("-clear ", done.Id))
	equal(t, "told of clear", decode[dap.BreakpointEventBody](c.await("breakpoint")), dap.BreakpointEventBody{Reason: "removed", Breakpoint: done})

	for text, want := range map[string]string{"1 + app::squ": "squares", "-expl": "explain", "`print app::cha": "chain"} {
		targets := decode[dap.CompletionsResponseBody](c.do("completions", object{"text": text, "column": len(text) + 1})).Targets
		equal(t, text, targets, []dap.CompletionItem{{Label: want}})
	}
}
