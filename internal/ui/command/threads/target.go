package threads

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type registerList struct {
	Thread    int                 `json:"thread"`
	Registers map[string]view.Hex `json:"registers"`
	// Unsaved names the registers whose values in this frame are lost.
	Unsaved []string `json:"optimized_out,omitempty"`

	title string
	order []string
}

func runRegs(c *command.Call) error {
	return c.EachScope(func(scope *session.Scope) error {
		registers, err := scope.Registers()
		if err != nil {
			return err
		}
		list := &registerList{Thread: scope.Thread.ID, Registers: map[string]view.Hex{}, title: c.Title(scope)}
		for i, register := range registers.Arch.Registers {
			list.order = append(list.order, register.Name)
			switch word, err := scope.Register(i); {
			case err == nil:
				list.Registers[register.Name] = view.Hex(word)
			case !errors.Is(err, fault.OptimizedOut):
				return err
			case register.Name != registers.Arch.ThreadPointer:
				list.Unsaved = append(list.Unsaved, register.Name)
			}
		}
		if pointer, err := c.Session.Target.ThreadPointer(scope.Thread.ID); err == nil {
			name := registers.Arch.ThreadPointer
			list.Registers[name] = view.Hex(pointer.Value)
			if !slices.Contains(list.order, name) {
				list.order = append(list.order, name)
			}
		}
		c.Show(list)
		return nil
	})
}

func (l *registerList) JSON(r *view.Records) { r.Add(l) }

func (l *registerList) Text(p *view.Page) {
	p.Title(l.title)
	var rows [][]view.Cell
	for _, name := range l.order {
		cell := view.Cell{Text: "<optimized-out>", Style: view.Faint}
		if word, known := l.Registers[name]; known {
			cell = view.Cell{Text: fmt.Sprintf("0x%016x", uint64(word))}
		}
		rows = append(rows, []view.Cell{{Text: name}, cell})
	}
	p.Table(nil, rows)
}

type library struct {
	Path      string      `json:"path"`
	Namespace int         `json:"namespace,omitempty"`
	BuildID   string      `json:"build_id,omitempty"`
	Start     view.Hex    `json:"start"`
	End       view.Hex    `json:"end"`
	Bias      view.Hex    `json:"bias"`
	TLSSize   uint64      `json:"tls_size"`
	File      string      `json:"file,omitempty"`
	DebugFile string      `json:"debug_file,omitempty"`
	Error     *view.Error `json:"error,omitempty"`
}

type libraryList []library

func runLibraries(c *command.Call) error {
	var list libraryList
	for _, m := range c.Session.Modules() {
		list = append(list, libraryOf(m))
	}
	c.Show(list)
	return c.Context.Err()
}

func libraryOf(m *program.Module) library {
	l := library{
		Path: m.Path, Namespace: m.Namespace, BuildID: m.BuildID, TLSSize: m.TLSSize,
		Start: view.Hex(m.Start), End: view.Hex(m.End), Bias: view.Hex(m.Bias),
	}
	file, err := m.Open()
	l.Error = view.ErrorOf(err)
	if err == nil {
		l.File, l.DebugFile, l.BuildID = file.Path(), file.DebugPath(), file.BuildID()
	}
	return l
}

func (list libraryList) JSON(r *view.Records) { view.AddAll(r, list) }

func (list libraryList) Text(p *view.Page) {
	var rows [][]view.Cell
	for _, l := range list {
		found := view.Cell{Text: l.DebugFile}
		switch {
		case l.Error != nil:
			found = view.Cell{Text: "file missing", Style: view.Failure}
		case l.DebugFile == "":
			found = view.Cell{Text: "none", Style: view.Faint}
		case l.DebugFile == l.File:
			found.Text = "built in"
		}
		name := l.Path
		if l.Namespace != 0 {
			name += fmt.Sprintf("#%d", l.Namespace)
		}
		rows = append(rows, append(view.Cells(l.Start.String(), strconv.FormatUint(l.TLSSize, 10), name, cmp.Or(l.BuildID, "-")), found))
	}
	p.Table([]string{"ADDRESS", "TLS", "PATH", "BUILD ID", "DEBUG INFO"}, rows)
	for _, l := range list {
		if l.Error != nil {
			p.Linef("missing: %s", l.Error.Message)
		}
	}
}

type dumped struct {
	Path string `json:"dump"`
	Size int64  `json:"size"`
}

func runDump(c *command.Call) error {
	_, tlsOnly := c.Flags("-tls")["-tls"]
	path, rest := command.CutPath(c.Args)
	dumper := c.Session.Target.Dumper
	switch {
	case path == "" || rest != "":
		return c.UsageError()
	case dumper == nil:
		return fault.Unsupported.Errorf("only a live process can be dumped")
	}
	// A core holds the process's secrets, and must not replace a file by accident.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("cannot write the dump: %w", err)
	}
	err = dumper.Dump(file, tlsOnly)
	info, statErr := file.Stat()
	if err := errors.Join(err, statErr, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	c.Show(dumped{path, info.Size()})
	return nil
}

func (d dumped) JSON(r *view.Records) { r.Add(d) }
func (d dumped) Text(p *view.Page)    { p.Linef("Wrote %s (%d bytes)", d.Path, d.Size) }
