package released

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// These lists only grow: add the new names at each release.
var (
	// Each entry is a command, its aliases and its flags.
	commands = []string{
		"print p -raw -depth -elements -sort -desc -fold -limit",
		"set", "sum", "min", "max", "whatis", "ptype", "examinemem x -fmt -count -size",
		"tls -diff -layout", "explain", "locate",
		"threads", "thread tr t", "label -clear", "regs", "libraries", "dump -tls",
		"stack bt backtrace -full -fold", "frame f", "up", "down", "list l ls", "locals", "args",
		"break b", "trace", "watch -foreign", "condition cond", "breakpoints bp", "clear delete", "clearall",
		"continue c", "start", "run", "restart r", "next n", "step s", "stepout so finish",
		"step-instruction si stepi", "disassemble disass",
		"help h", "source", "config", "alias", "info i", "detach", "exit quit q",
	}

	// Each entry is a subcommand of tlv and its flags.
	subcommands = []string{
		"attach --no-stop", "cache", "completion", "core", "dap --listen", "exec --stdin", "help", "inspect",
		"top --count --interval --reverse --sort --threads", "version",
	}
	globalFlags = strings.Fields("-c --command --debug-dir -x --file -h --help --json --no-init --sysroot")

	starlarkFunctions = strings.Fields(`address assign cast catch deref emit eval field fields items json.encode
		label lookup_type native note printer read ref run sequence show struct text threads typeof
		threads()[0].eval threads()[0].ref`)
)

func TestCommands(t *testing.T) {
	t.Parallel()
	target := unpack(t, "amd64").target("whole.core")
	for _, entry := range commands {
		words := strings.Fields(entry)
		help := tlvtest.Text(t, target, "help "+words[0])
		for _, word := range words[1:] {
			if strings.HasPrefix(word, "-") {
				requireFlag(t, words[0], word, help)
			} else if got := tlvtest.Run(t, target, "help "+word); got.Stdout != help {
				t.Errorf("%s is no longer an alias of %s:\n%s%s", word, words[0], got.Stdout, got.Stderr)
			}
		}
	}
}

func TestSubcommands(t *testing.T) {
	t.Parallel()
	for _, entry := range subcommands {
		words := strings.Fields(entry)
		help := tlvtest.Text(t, []string{words[0], "--help"})
		if !strings.Contains(help, "Usage:\n  tlv "+words[0]+" ") {
			t.Errorf("tlv %s is gone:\n%s", words[0], help)
		}
		for _, flag := range slices.Concat(words[1:], globalFlags) {
			requireFlag(t, "tlv "+words[0], flag, help)
		}
	}
	help := tlvtest.Text(t, []string{"--help"})
	requireFlag(t, "tlv", "-v", help)
	requireFlag(t, "tlv", "--version", help)
}

func requireFlag(t *testing.T, command, flag, help string) {
	t.Helper()
	if !regexp.MustCompile(`[\s\[]` + flag + `[\s\[\]=,]`).MatchString(help) {
		t.Errorf("%s no longer has %s:\n%s", command, flag, help)
	}
}

func TestStarlarkFunctions(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "names.star")
	check(t, os.WriteFile(script, []byte("for f in ["+strings.Join(starlarkFunctions, ", ")+"]: print(type(f))\n"), 0o600))
	got := tlvtest.Text(t, unpack(t, "amd64").target("whole.core"), "source "+script)
	if got != strings.Repeat("builtin_function_or_method\n", len(starlarkFunctions)) {
		t.Errorf("not all of %q are functions:\n%s", starlarkFunctions, got)
	}
}
