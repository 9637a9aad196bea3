package storage

import (
	"fmt"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type location struct {
	Address  view.Hex `json:"address"`
	Thread   int      `json:"thread,omitempty"`
	Module   string   `json:"module,omitempty"`
	Variable string   `json:"variable,omitempty"`
	Field    string   `json:"field,omitempty"` // such as ".pools[3].size"
	Region   string   `json:"region,omitempty"`
	Offset   uint64   `json:"offset"` // into the field, variable or region

	owner string
}

func runLocate(c *command.Call) error {
	return c.EachAddress(func(_ *session.Scope, address uint64) error {
		owner, err := c.Session.Locate(address, c.Session.Threads())
		if err != nil {
			return err
		}
		l := location{Address: view.Hex(address), Thread: owner.Thread, Region: owner.Region, Offset: owner.Offset}
		if thread, err := c.Session.FindThread(owner.Thread); err == nil {
			l.owner = view.DescribeThread(thread)
		}
		if owner.Module != nil {
			l.Module = owner.Module.Label
		}
		if v := owner.Variable; v != nil {
			l.Variable = c.Session.SpellingOf(v)
			if v.Type != nil {
				l.Field, l.Offset = value.PathAt(v.Type, owner.Offset)
			}
		}
		c.Show(l)
		return nil
	})
}

func (l location) JSON(r *view.Records) { r.Add(l) }

func (l location) Text(p *view.Page) {
	text := l.Variable + l.Field + l.Region
	if l.Offset != 0 {
		text = fmt.Sprintf("%d bytes into %s", l.Offset, text)
	}
	if l.Module != "" {
		text += " in " + l.Module
	}
	if l.owner != "" {
		text += ", of " + l.owner
	}
	p.Linef("%v is %s", l.Address, text)
}
