// Package names holds the commands that search for variables, functions and types, and that name addresses.
package names

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command { return []*command.Command{Vars(), Funcs(), Types()} }

// Vars returns the vars command.
func Vars() *command.Command {
	return searchCommand("vars", "variable", "List global, static and thread-local variables", symbols(false))
}

// Funcs returns the funcs command.
func Funcs() *command.Command {
	return searchCommand("funcs", "function", "List functions", symbols(true))
}

// Types returns the types command.
func Types() *command.Command { return searchCommand("types", "type", "List types", types) }

type record struct {
	Name       string   `json:"name"`
	Module     string   `json:"module"`
	Kind       string   `json:"kind,omitempty"`
	Parameters string   `json:"parameters,omitempty"`
	File       string   `json:"file,omitempty"`
	Address    view.Hex `json:"address,omitempty"`
}

type finder func(*program.Module, *debuginfo.Search, *cxxname.Pattern) ([]record, error)

func searchCommand(name, noun, summary string, find finder) *command.Command {
	return &command.Command{
		Name: name, Group: command.Data, Usage: name + " [-module=NAME] [REGEXP]", Summary: summary,
		Details: "REGEXP may match any part of the qualified name. -module searches only one executable or library.",
		Run:     func(c *command.Call) error { return search(c, noun, find) },
	}
}

func search(c *command.Call, noun string, find finder) error {
	modules := c.Session.Modules()
	if name, given := c.Flags("-module=")["-module"]; given {
		modules = slices.DeleteFunc(slices.Clone(modules), func(m *program.Module) bool { return !m.IsCalled(name) })
		if len(modules) == 0 {
			return fault.NoSymbol.Errorf("no module is called %q; `libraries` lists them", name)
		}
	}
	pattern, err := cxxname.NewPattern(c.Args)
	if err != nil {
		return err
	}
	return c.AfterPause(func() error {
		result := list{noun: noun}
		for _, m := range modules {
			var found []record
			info, err := m.Info()
			if err == nil {
				found, err = find(m, info.Search, pattern)
			}
			if err := c.Context.Err(); err != nil {
				return err
			}
			if err != nil {
				c.Session.Monitor.Warnf("%s was not searched: %v", m.Label, err)
			}
			slices.SortFunc(found, func(a, b record) int {
				return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Parameters, b.Parameters), cmp.Compare(a.Kind, b.Kind),
					cmp.Compare(a.File, b.File), cmp.Compare(a.Address, b.Address))
			})
			result.records = append(result.records, slices.Compact(found)...)
		}
		c.Show(result)
		return nil
	})
}

func symbols(functions bool) finder {
	return func(m *program.Module, search *debuginfo.Search, pattern *cxxname.Pattern) ([]record, error) {
		found, err := search.Symbols(pattern, functions)
		records := make([]record, len(found))
		for i, symbol := range found {
			r := record{Name: symbol.Path.String(), Module: m.Label, Parameters: symbol.Path[len(symbol.Path)-1].Params, File: symbol.File}
			if symbol.Kind == object.ThreadLocal || symbol.Kind == object.Emulated {
				r.Kind = "thread-local"
			} else {
				r.Address = view.Hex(m.Bias + symbol.Value)
			}
			records[i] = r
		}
		return records, err
	}
}

func types(m *program.Module, search *debuginfo.Search, pattern *cxxname.Pattern) ([]record, error) {
	found, err := search.Types(pattern, false)
	records := make([]record, len(found))
	for i, t := range found {
		records[i] = record{Name: t.Name, Module: m.Label, Kind: t.Kind}
	}
	return records, err
}

type list struct {
	noun    string
	records []record
}

func (l list) JSON(r *view.Records) { view.AddAll(r, l.records) }

// Text makes no table, since that would cut the names that the user came to copy.
func (l list) Text(p *view.Page) {
	if len(l.records) == 0 {
		p.Linef("no %s matches", l.noun)
	}
	for i, r := range l.records {
		if i == 0 || r.Module != l.records[i-1].Module {
			p.Styledf(view.Bold, "%s:", r.Module)
		}
		name := r.Name + r.Parameters
		if r.File != "" {
			name += "  in " + r.File
		}
		if l.noun == "type" {
			p.Linef("  %-7s  %s", r.Kind, name)
		} else {
			p.Linef("  %-14s  %s", cmp.Or(r.Kind, r.Address.String()), name)
		}
	}
}
