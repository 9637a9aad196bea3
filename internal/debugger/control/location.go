package control

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// A location is a function, a line or an address, in a form that stays valid across restarts.
type location struct {
	key       string // identifies it in the cache of sites
	functions []cxxname.Query

	file string
	line int

	module   string // the path of the module that address is relative to
	address  uint64
	absolute bool // the address is in no module
}

var lineSyntax = regexp.MustCompile(`^(?:(.*[^:]):)?(\d+)$`)

// scopeOf returns the scope in which a breakpoint's location is evaluated.
func (c *Controller) scopeOf(b *Breakpoint) *session.Scope {
	if len(b.Threads) > 0 {
		if thread, err := c.session.FindThread(b.Threads[0]); err == nil {
			return c.session.In(thread)
		}
	}
	return c.session.In(c.session.Selected())
}

func (c *Controller) parseLocation(b *Breakpoint) (*location, error) {
	if text, ok := strings.CutPrefix(b.Location, "*"); ok {
		return c.parseAddress(text, c.scopeOf(b))
	}
	match := lineSyntax.FindStringSubmatch(b.Location)
	if match == nil {
		functions, err := cxxname.Parse(b.Location)
		return &location{key: b.Location, functions: functions}, err
	}
	line, err := strconv.Atoi(match[2])
	if err != nil || line == 0 {
		return nil, fault.Syntax.Errorf("%s is not a line number; an address needs a star, as in *0x401000", match[2])
	}
	file := strings.Trim(match[1], `'"`)
	if file == "" {
		file = c.currentFile(c.scopeOf(b))
		if file == "" {
			return nil, fault.NoSymbol.Errorf("the selected frame has no source file; write FILE:%d", line)
		}
	}
	return &location{key: file + ":" + match[2], file: file, line: line}, nil
}

// currentFile returns the source file of a frame, or else of main.
func (c *Controller) currentFile(scope *session.Scope) string {
	if frame, err := scope.StackFrame(); err == nil && frame.File != "" {
		return frame.File
	}
	main, _ := c.mainSite() // without it there is no file
	return main.File
}

func (c *Controller) parseAddress(text string, scope *session.Scope) (*location, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	v, err := e.Eval(scope)
	if err == nil {
		v, err = v.Decay()
	}
	if err != nil {
		return nil, err
	}
	addr, err := v.Uint()
	if err == nil {
		addr = c.session.Target.Arch().Untagged(addr)
		err = c.checkInstructionStart(addr)
	}
	if err != nil {
		return nil, err
	}
	if m := c.session.ModuleAt(addr); m != nil {
		return &location{module: m.Path + "\x00" + m.BuildID, address: addr - m.Bias}, nil
	}
	return &location{address: addr, absolute: true}, nil
}

// checkInstructionStart refuses an address in data or inside an instruction, as far as symbols show that.
func (c *Controller) checkInstructionStart(addr uint64) error {
	if _, err := c.instructionAt(addr); err != nil {
		return err
	}
	m, symbol, ok := c.session.SymbolAt(addr)
	if !ok {
		return nil
	}
	if symbol.Kind != object.Function {
		return fault.Failed.Errorf("cannot break at %#x: that is the variable %s; `watch` stops at writes", addr, c.session.Symbolize(addr))
	}
	for at := m.Bias + symbol.Value; at < addr; {
		instruction, err := c.instructionAt(at)
		if err != nil || instruction.Flow == disasm.Unknown {
			return err
		}
		at = instruction.End()
		if at > addr {
			return fault.Failed.Errorf("cannot break at %#x: it is inside the instruction at %#x", addr, instruction.Address)
		}
	}
	return nil
}

// Suggestions returns the functions or files that a pending breakpoint may have been meant for.
func (c *Controller) Suggestions(b *Breakpoint) []string {
	const most = 4
	near := map[string]bool{}
	_ = program.EachInfo(c.session.Modules(), func(m *program.Module, info *debuginfo.Module) error { // hints need not be complete
		inProgram := m == c.session.Modules()[0] // libraries have too many names that merely contain it
		if l := b.location; l.functions != nil {
			wanted := l.functions[0].Path.Last()
			// A typo leaves one half of the name intact.
			for _, name := range slices.Concat(info.Symbols.FunctionNames(wanted[:(len(wanted)+1)/2]), info.Symbols.FunctionNames(wanted[len(wanted)/2:])) {
				if name.Last() == wanted {
					near[name.Full()] = true
				} else if extra := len(name.Last()) - len(wanted); value.Similar(name.Last(), wanted) && (inProgram || extra*extra <= 1) {
					near[name.String()] = true
				}
			}
		} else if l.file != "" && inProgram {
			files, _ := info.Lines.SourceFiles()
			for _, file := range files {
				if value.Similar(path.Base(file), path.Base(l.file)) || path.Base(file) == path.Base(l.file) {
					near[path.Base(file)+":"+strconv.Itoa(l.line)] = true
				}
			}
		}
		return nil
	})
	distance := func(name string) int { return max(len(name)-len(b.Location), len(b.Location)-len(name)) }
	names := slices.SortedFunc(maps.Keys(near), func(x, y string) int { return cmp.Or(distance(x)-distance(y), cmp.Compare(x, y)) })
	return names[:min(len(names), most)]
}
