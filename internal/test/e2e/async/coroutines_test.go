package async

import (
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestCoroutines(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"gcc-O0":          {},
		"gcc-O2":          {Flags: []string{"-O2"}},
		"clang-O0-libc++": {Compiler: lab.Clang, Flags: []string{"-stdlib=libc++"}, LinkFlags: []string{"-static-libstdc++"}},
		"clang-O2":        {Compiler: lab.Clang, Flags: []string{"-O2"}},
	} {
		t.Run(name, func(t *testing.T) { checkCoroutines(t, spec) })
	}
}

func checkCoroutines(t *testing.T, spec lab.Spec) {
	t.Parallel()
	spec.Sources, spec.Flags, spec.Extra = []string{"chain.cc"}, append(spec.Flags, "-std=c++20"), []string{"chain.star"}
	program := lab.Build(t, spec)
	process := lab.Start(t, program)
	line := func(comment string) string { return lineWith(t, program, "chain.cc", comment) }
	var chain []string
	for _, name := range []string{"read_disk", "read_row", "query", "session", "serve"} {
		chain = append(chain, function(name), line(name), `"address":"0x`, `"state":"suspended"`)
	}
	chain = append(chain, "!incomplete")
	questions := []question{
		ask("print leaf", function("read_disk"), `"state":"suspended"`, line("read_disk")),
		ask("print typed", function("read_disk"), line("read_disk")),
		ask("print *promise", function("read_disk"), line("read_disk"), `"promise":`, `"tag":7`, function("read_row")),
		ask("print promise->tag", valueIs("7")),
		ask("print -raw leaf", `"value":{"_`, "!function"),
		ask("print fresh", function("phases"), `"state":"not started"`, "!locals"),
		ask("print finished", function("idle"), `"state":"done"`, `!"line"`, "!locals"),
		ask("print first", line("first"), `"early":210`, `!"late"`, `!"last"`),
		ask("print second", line("second"), `"late":320`, `!"early"`, `!"last"`),
		ask("print member", function("Server::listen"), line("listen")),
		ask("context -async member print port", valueIs("80")),
		ask("print closure", line("closure")),
		ask("print again", line("rounds")),
		ask("context -async again print reply", code("optimized-out")),
		ask("context -async again print limit", valueIs("5")),
		ask("print eager", `"state":"suspended"`, line("hurry"), `"data":[7,1]`),
		ask("print switched", line("switched")),
		ask("print terse", line("brief"), `"kept":61`),
		ask("print empty", valueIs("null")),
		ask("print noop", valueIs("null")),
		ask("print garbage", code("unreadable"), "no coroutine's frame"),

		ask("stack -async leaf", chain...),
		ask("stack -async promise", chain...),
		ask("stack -async typed 2", function("read_row"), `"truncated":true`, "!query"),
		ask("stack -async wide", function("idle"), function("phases"), line("first")),
		ask("stack -async looped", function("idle"), function("idle"), code("unreadable"), "await each other"),
		ask("stack -async forked", function("idle"), code("ambiguous"), "link.a and link.b"),
		ask("stack -async empty", code("unreadable"), "null"),
		ask("stack -async 1.5", code("syntax")),
		ask("stack -async -full", function("block"), function("busy"), `"running"`, `"expr":"mine"`, valueIs("42"), function("boss"), line("boss"), `!"main"`),
		ask("context -async leaf", function("read_disk")),
		ask("up 2", function("query")),
		ask("list", line("query")),
		ask("print $sp", code("optimized-out")),
		ask("context -clear"),
		ask("stack", `"main"`),
		ask("source "+program.File("chain.star"), `"function":"phases"`, `"early":210`, `"tag":7`, `"done":[false,true]`, `"none":[null,null]`, `"same":true`),
	}
	if spec.Compiler == lab.Clang && slices.Contains(spec.Flags, "-O2") {
		questions = append(questions,
			ask("context -async leaf print offset", code("optimized-out")),
			ask("print leaf", line("read_disk")+`"guessed":true`),
			ask("stack -async leaf 1", `"guessed":true`),
			ask("print again", "!guessed"),
		)
	} else {
		questions = append(questions,
			ask("print leaf", `"args":{"block":41},"locals":{"offset":20992}`, "!guessed"),
			ask("print first", `"args":{"seed":200,`, `"locals":{"whole":201,"early":210}`),
			ask("print switched", `"data":[3,1]`),
			ask("print fresh", `"args":{"seed":100,`),
			ask("print finished", `"args":{"n":1,`),
			ask("stack -full -async leaf", valueIs("41"), valueIs("20992"), function("serve"), `"expr":"port"`, valueIs("8080"), "!shadowed"),
			ask("context -async leaf frame 2 print key + id", valueIs("44")),
		)
	}
	check(t, tlvtest.Attach(process), questions)
	check(t, tlvtest.Core(program, process.Core(t)), questions)
}
