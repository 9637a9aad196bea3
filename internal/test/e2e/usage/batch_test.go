package usage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func shards(t *testing.T) *lab.Program {
	t.Helper()
	return lab.Build(t, lab.Spec{Sources: []string{"shards.cc"}})
}

func startShards(t *testing.T) (*lab.Process, []string) {
	t.Helper()
	t.Parallel()
	process := lab.Start(t, shards(t))
	return process, tlvtest.Attach(process)
}

func requireAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestContractLiveAndFromCore(t *testing.T) {
	process, attach := startShards(t)
	second := process.Reports.Named("a::v1.x")[1]
	check := func(target []string) {
		commands := append(tlvtest.PrintAll(process.Reports), fmt.Sprintf("thread %d print  a::v1 ", second.TID))
		records := tlvtest.JSON(t, target, commands...)
		records.Match(t, process.Reports)
		want := fmt.Sprintf(`{"thread":%d,"expr":"a::v1","type":"kk","address":"%#x","value":{"x":10,"y":2,"z":3}}`, second.TID, second.Address)
		if got := records[len(records)-1].Line; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	check(attach)
	text := tlvtest.Text(t, attach, "print a::v1", "thread all print a::v1", fmt.Sprint("thread ", second.TID), "p 'a'::v1.x", "whatis a::v2")
	if fields := strings.Join(strings.Fields(text), " "); !strings.HasPrefix(fields, fmt.Sprintf(
		"kk {x: 1, y: 2, z: 3} TID NAME a::v1 %d shards {x: 1, y: 2, z: 3} %d reactor-1 {x: 10, y: 2, z: 3}", process.PID, second.TID)) ||
		!strings.HasSuffix(text, "\n10\nkk\n") {
		t.Errorf("got:\n%s", text)
	}

	core := process.CoreFrom(t, second.TID)
	check([]string{"core", core})
	if got := tlvtest.Text(t, tlvtest.Core(shards(t), core), "print a::v1.x"); got != "10\n" {
		t.Errorf("the thread that crashed is not selected: %s", got)
	}
}

func TestFailingCommandsDoNotStopTheBatch(t *testing.T) {
	_, attach := startShards(t)
	commands := []string{"print countr", "prnt 1", "print 1 +* )", "thread 1 print 1", "print counter"}
	result := tlvtest.Run(t, attach, commands...)
	if result.Status != 1 || result.Stdout != "100\n" {
		t.Errorf("got %+v", result)
	}
	requireAll(t, result.Stderr, "did you mean counter?", "did you mean print?", "1 +* )\n       ^", "no thread matches 1")

	requireAll(t, tlvtest.Run(t, attach, "print a::v11").Stderr, "did you mean a::v1 or a::v2?")
	requireAll(t, tlvtest.Run(t, attach, "print 'libgone.so.1'::counter").Stderr, "::counter: libgone.so.1 is not loaded [no-symbol]")

	var codes []string
	for _, record := range tlvtest.JSON(t, attach, commands...) {
		codes = append(codes, record.Error.Code)
	}
	if got := strings.Join(codes, ","); got != "no-symbol,syntax,syntax,no-symbol," {
		t.Errorf("codes: %s", got)
	}
}

func TestFilesAndPipesAsPeopleSaveThem(t *testing.T) {
	_, attach := startShards(t)
	const plain = "# a comment\n\n  print counter\t\nset $n = 2\nprint $n * $1"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n") + "\r\n", wide} {
		file := writeFile(t, filepath.Join(t.TempDir(), "my commands"), text)
		ordered := tlvtest.Finish(t, tlvtest.Command(t, append(attach, "-x", file, "-c", "print 3", "-c", "exit", "-c", "print 4")...))
		piped := tlvtest.Command(t, attach...)
		piped.Stdin = strings.NewReader(text)
		if fromPipe := tlvtest.Finish(t, piped); ordered != (lab.Result{Stdout: "100\n200\n3\n"}) || fromPipe != (lab.Result{Stdout: "100\n200\n"}) {
			t.Errorf("%q gives %+v, and through a pipe %+v", text, ordered, fromPipe)
		}
	}
}

func TestScriptWithItsSuffixInCapitals(t *testing.T) {
	_, attach := startShards(t)
	file := writeFile(t, filepath.Join(t.TempDir(), "REPORT.STAR"), `print(eval("counter") + 1)`)
	requireAll(t, tlvtest.Text(t, attach, "source "+file), "101")
}

func TestInitFileAndRunawayNesting(t *testing.T) {
	_, attach := startShards(t)
	config := t.TempDir()
	writeFile(t, filepath.Join(config, "tlv", "init"), "alias each thread reactor-* print\nconfig max-string 3\nalias loop loop\nprint 5")
	cmd := tlvtest.Command(t, append(attach, "--json", "-c", "each banner", "-c", "loop")...)
	cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+config)
	records := tlvtest.Parse(t, tlvtest.Finish(t, cmd).Stdout)
	if len(records) != 4 || !strings.Contains(records[0].Line, `"value":"\u001b[2","truncated":[`) || records[3].Error.Code != "unsupported" {
		t.Errorf("got:\n%s", records)
	}
}

func TestTextFromTheTargetIsEscaped(t *testing.T) {
	_, attach := startShards(t)
	text := tlvtest.Text(t, attach, "threads", "thread all print banner", "tls banner", "x/s banner", "thread odd*", "tls -diff banner")
	if strings.Contains(text, "\x1b") {
		t.Errorf("an escape got through:\n%q", text)
	}
	requireAll(t, text, `[2Jshard\n0`, "[31m")
}

func TestBadInput(t *testing.T) {
	process, _ := startShards(t)
	program, core := shards(t), process.Core(t)
	text := writeFile(t, filepath.Join(t.TempDir(), "notes"), strings.Repeat("not ELF\n", 100))
	foreign, err := os.ReadFile(core)
	if err != nil {
		t.Fatal(err)
	}
	foreign[18], foreign[19] = 243, 0 // EM_RISCV
	unrunnable := writeFile(t, text+".exe", string(foreign[:64]))
	if err := os.Chmod(unrunnable, 0o700); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"no such process":          {"attach", strconv.Itoa(1<<22 + 1)},
		"not a process id":         {"attach", "server"},
		"not an ELF file":          {"core", text},
		"not a core":               {"core", program.Path},
		"swapped":                  {"core", core, program.Path},
		"unsupported architecture": {"core", writeFile(t, text+".riscv", string(foreign))},
		"no such file":             {"core", core, "-x", text + ".absent"},
		"is not a folder":          {"core", core, "--sysroot", text},
		"cannot start":             {"exec", text},
		"not a program for this":   {"exec", unrunnable},
		"is not a number":          {"top", "1", "counter", "--count", "-1"},
		"usage: tlv attach PID":    {"attach"},
		"did you mean attach":      {"atach", "1"},
		"unknown flag":             {"core", core, "--jsno"},
	} {
		result := tlvtest.Finish(t, tlvtest.Command(t, args...))
		if result.Status != 2 || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("tlv %v should say %q in one line, but gives %+v", args, want, result)
		}
	}
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	_, attach := startShards(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	cmd := tlvtest.Command(t, append(attach, "-c", "print counter")...)
	cmd.Stdout = full
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %v", err)
	}
}

func TestSubcommandsWithoutATarget(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"linux/" + string(lab.Native): {"version"},
		"complete -o":                 {"completion", "bash"},
		`"size":0,`:                   {"cache", "clear", "--json"},
	} {
		requireAll(t, tlvtest.Text(t, args), want)
	}
}
