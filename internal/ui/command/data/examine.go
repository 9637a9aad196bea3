package data

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

const maxExamined = 1 << 20

func examineCommands() []*command.Command {
	return []*command.Command{{
		Name: "examinemem", Aliases: []string{"x"}, Group: command.Data,
		Usage:   "examinemem [-fmt FORMAT] [-count N] [-size 1|2|4|8] ADDRESS\nx/[N][FORMAT][b|h|w|g] ADDRESS",
		Summary: "Show raw memory",
		Details: `FORMAT is hex, dec, oct or bin, or one of the letters x, d, u, o, t, c, a and s.
ADDRESS is any expression; a struct or array stands for its own address.

  x -count 3 -size 4 -fmt dec &a::v1
  x/4gx $sp`,
		PerThread: true, Formats: true, Run: runExamine, Complete: command.CompleteExpression,
	}}
}

// A memoryDump is bytes, and how to show them.
type memoryDump struct {
	Thread  int      `json:"thread"`
	Address view.Hex `json:"address"`
	Size    int      `json:"size"`
	Values  []string `json:"values"`
	Bytes   string   `json:"bytes"` // in hexadecimal
}

type examineStyle struct {
	count, size int
	format      byte
}

var gdbSuffix = regexp.MustCompile(`^(\d*)([bhwgxduotcas]*)$`)

func parseStyle(c *command.Call) (examineStyle, error) {
	style := examineStyle{count: 1, size: 1, format: 'x'}
	if word, rest := command.CutWord(c.Args); strings.HasPrefix(word, "/") {
		c.Suffix, c.Args = word[1:], rest
	}
	parts := gdbSuffix.FindStringSubmatch(c.Suffix)
	if parts == nil {
		return style, c.UsageError()
	}
	settings := map[string]string{"-count": parts[1]}
	if c.Suffix != "" && !strings.ContainsAny(c.Suffix, "cs") {
		style.size = 4
	}
	for _, letter := range parts[2] {
		if power := strings.IndexRune("bhwg", letter); power >= 0 {
			style.size = 1 << power
		} else {
			style.format = byte(letter)
		}
	}
	for {
		flag, rest := command.CutWord(c.Args)
		if flag == "-x" { // Delve puts it before an expression
			c.Args = rest
		}
		if !slices.Contains([]string{"-fmt", "-count", "-len", "-size"}, flag) {
			break
		}
		settings[strings.Replace(flag, "-len", "-count", 1)], c.Args = command.CutWord(rest)
	}
	if name := settings["-fmt"]; name != "" {
		letter := strings.NewReplacer("hexadecimal", "x", "hex", "x", "decimal", "d", "dec", "d",
			"octal", "o", "oct", "o", "binary", "t", "bin", "t").Replace(name)
		if len(letter) != 1 || !strings.ContainsAny(letter, render.Formats) {
			return style, c.UsageError()
		}
		style.format = letter[0]
	}
	if style.format == 'a' {
		style.size = c.Session.Target.Arch().PointerSize
	}
	if err := cmp.Or(command.PositiveFlag(settings, "-count", &style.count), command.PositiveFlag(settings, "-size", &style.size)); err != nil {
		return style, err
	}
	if !slices.Contains([]int{1, 2, 4, 8}, style.size) || c.Args == "" {
		return style, c.UsageError()
	}
	if style.count > maxExamined/style.size {
		return style, fault.Unsupported.Errorf("at most %d bytes can be shown at once", maxExamined)
	}
	return style, nil
}

func runExamine(c *command.Call) error {
	style, err := parseStyle(c)
	if err != nil {
		return err
	}
	return c.EachAddress(func(scope *session.Scope, address uint64) error {
		dump, err := examine(scope, address, style)
		if err == nil {
			c.Show(dump)
		}
		return err
	})
}

func examine(scope *session.Scope, address uint64, style examineStyle) (*memoryDump, error) {
	env := scope.Env()
	dump := &memoryDump{Thread: scope.Thread.ID, Address: view.Hex(address), Size: style.size}
	if style.format == 's' {
		text, _, err := value.PointerTo(env, env.CharType(), address).CString(int64(scope.Session.Limits.MaxString))
		dump.Values, dump.Bytes = []string{strconv.Quote(string(text))}, hex.EncodeToString(text)
		return dump, err
	}
	data := make([]byte, style.count*style.size)
	if err := env.Memory.ReadMemory(address, data); err != nil {
		return nil, err
	}
	dump.Bytes = hex.EncodeToString(data)
	for item := range slices.Chunk(data, style.size) {
		var word [8]byte
		copy(word[:], item)
		dump.Values = append(dump.Values, style.formatWord(binary.LittleEndian.Uint64(word[:]), env))
	}
	return dump, nil
}

func (s examineStyle) formatWord(n uint64, env *value.Env) string {
	switch unused := 64 - 8*s.size; s.format {
	case 'd':
		return strconv.FormatInt(int64(n<<unused)>>unused, 10)
	case 'u':
		return strconv.FormatUint(n, 10)
	case 'o':
		return fmt.Sprintf("%#o", n)
	case 't':
		return fmt.Sprintf("%0*b", 8*s.size, n)
	case 'c':
		return strconv.QuoteRuneToASCII(rune(n))
	case 'a':
		if name := env.Symbolize(n); name != "" {
			return fmt.Sprintf("%#x <%s>", n, name)
		}
	}
	return fmt.Sprintf("0x%0*x", 2*s.size, n)
}

func (d *memoryDump) JSON(r *view.Records) { r.Add(d) }

func (d *memoryDump) Text(p *view.Page) {
	var rows [][]view.Cell
	address := d.Address
	for line := range slices.Chunk(d.Values, min(8, 16/d.Size)) {
		rows = append(rows, append(view.Cells(address.String()+":"), view.Cells(line...)...))
		address += view.Hex(len(line) * d.Size)
	}
	p.Table(nil, rows)
}
