package scripts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(lab.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	var found []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readFile(t, page), -1) {
		found = append(found, match[1])
	}
	return found
}

// A step is a shell command of a page, with what is typed at tlv's prompt and what is shown.
type step struct{ command, input, output string }

const shardPage, leakPage = "docs/walkthrough.md", "docs/leak.md"

func walkthrough(t *testing.T, page string) []step {
	t.Helper()
	var steps []step
	for line := range strings.Lines(strings.Join(blocks(t, page, "console"), "")) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			steps = append(steps, step{command: strings.TrimSpace(command)})
		} else if typed, ok := strings.CutPrefix(line, "(tlv) "); ok {
			steps[len(steps)-1].input += typed
		} else {
			steps[len(steps)-1].output += line
		}
	}
	return steps
}

// buildServer builds the example with the flags of a walkthrough's first command.
func buildServer(t *testing.T, page string) *lab.Program {
	t.Helper()
	build := regexp.MustCompile(`^g\+\+ (.*) (\S+) -o server$`).FindStringSubmatch(walkthrough(t, page)[0].command)
	if build == nil {
		t.Fatal("the walkthrough does not start by building the server")
	}
	return lab.Build(t, lab.Spec{Name: "server", Flags: strings.Fields(build[1]), Text: map[string]string{"server.cc": readFile(t, build[2])}})
}

var address = regexp.MustCompile(`\b0x[0-9a-f]{10,}`)

// pattern matches a page's output, with any thread ids, addresses, file sizes and widths of columns.
func pattern(output string) *regexp.Regexp {
	text := address.ReplaceAllLiteralString(regexp.QuoteMeta(output), `0x[0-9a-f]+`)
	text = regexp.MustCompile(`\b41\d\d([,-]41\d\d)*\b`).ReplaceAllLiteralString(text, `[\d,-]+`)
	text = regexp.MustCompile(`[\d\\.]+ KiB`).ReplaceAllLiteralString(text, `[\d.]+ KiB`)
	text = regexp.MustCompile(`\d+ bytes`).ReplaceAllLiteralString(text, `\d+ bytes`)
	return regexp.MustCompile("^" + regexp.MustCompile(`  +`).ReplaceAllLiteralString(text, `  +`) + "$")
}

func TestWalkthrough(t *testing.T) {
	t.Parallel()
	follow(t, shardPage)
}

func TestFindTheLeak(t *testing.T) {
	t.Parallel()
	follow(t, leakPage)
}

// follow runs a page's commands. An address that the page shows stands for the one that tlv gave in its place.
func follow(t *testing.T, page string) {
	t.Helper()
	server, dir, addresses := buildServer(t, page), t.TempDir(), map[string]string{}
	for name, target := range map[string]string{"server": server.Path, "tlv": lab.Tlv(t), "examples": filepath.Join(lab.Root(), "examples")} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	env := tlvtest.Command(t).Env
	env = append(env, "PATH="+dir+":"+os.Getenv("PATH"))
	for _, s := range walkthrough(t, page)[1:] {
		if start := regexp.MustCompile(`^\./server (.*) & (\w+)=\$!$`).FindStringSubmatch(s.command); start != nil {
			env = append(env, fmt.Sprintf("%s=%d", start[2], lab.Start(t, server, strings.Fields(start[1])...).PID))
			continue // Start has seen "ready"
		}
		line := address.ReplaceAllStringFunc(s.command, func(shown string) string { return addresses[shown] })
		var result lab.Result
		if strings.HasPrefix(line, "go tool pprof") {
			result = pprof(t, dir, line)
		} else {
			cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
			cmd.Dir, cmd.Env, cmd.Stdin = dir, env, strings.NewReader(s.input)
			result = tlvtest.Finish(t, cmd)
		}
		if result.Status != 0 || !pattern(s.output).MatchString(result.Stdout) {
			t.Errorf("%s\nended with status %d, and gave:\n%s%s\nThe page has:\n%s", line, result.Status, result.Stdout, result.Stderr, s.output)
			continue
		}
		given := address.FindAllString(result.Stdout, -1)
		for i, shown := range address.FindAllString(s.output, -1) {
			if earlier, ok := addresses[shown]; ok && earlier != given[i] {
				t.Errorf("%s gave %s for the page's %s, which was %s before", line, given[i], shown, earlier)
			}
			addresses[shown] = given[i]
		}
	}
}

// pprof runs a line on the host, which has Go, with the profiles of a folder.
func pprof(t *testing.T, dir, line string) lab.Result {
	t.Helper()
	profiles, _ := filepath.Glob(filepath.Join(dir, "*.pprof")) // the pattern is valid
	copies := t.TempDir()
	for _, path := range profiles {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		write(t, copies, filepath.Base(path), string(data))
	}
	return lab.Run(t, lab.Command{Name: "sh", Args: []string{"-ec", `cd "$0"; ` + line, copies}})
}

func TestExamples(t *testing.T) {
	t.Parallel()
	process, dir := lab.Start(t, buildServer(t, shardPage), "4", "1"), t.TempDir()
	page := blocks(t, "docs/scripting.md", "python")
	got := tlvtest.Text(t, tlvtest.Attach(process),
		"source "+write(t, dir, "first.star", page[0])+" 10", "source "+write(t, dir, "depth.star", page[2]), "thread reactor-2 depth",
		"source "+filepath.Join(lab.Root(), "examples/shards.star"), "backlog 10")
	want := `shard: 2, queued: 4996, next: "user:celebrity"
THREAD  DEPTH
4103    4996
SHARD  QUEUED  NEXT
2      4996    ["read user:celebrity", "read user:celebrity"]
`
	if !pattern(want).MatchString(got) {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}

	cmd := exec.Command(lab.GoBuild(t, "./examples/hottest", lab.Native), strconv.Itoa(process.PID), "local_engine->_tasks.size()")
	cmd.Env = tlvtest.Command(t).Env
	if result := tlvtest.Finish(t, cmd); !pattern("thread 4103 (reactor-2): 4996\n").MatchString(result.Stdout) {
		t.Errorf("hottest gave %+v", result)
	}
}
