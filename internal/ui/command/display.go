package command

import (
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/view"
)

// ShowDisplays shows the expressions that `display` repeats at each stop.
func (c *Call) ShowDisplays() {
	for _, display := range c.Session.Displays {
		if err := c.ShowDisplay(display); err != nil && c.Context.Err() == nil {
			c.Show(absentDisplay{display.ID, view.ErrorOf(err)})
		}
	}
}

// ShowDisplay shows one of them. A value that cannot be read here is no error.
func (c *Call) ShowDisplay(display session.Display) error {
	err := (&Call{Interpreter: c.Interpreter, Context: c.Context, Display: display.ID}).Execute(display.Line)
	if IsShown(err) {
		return nil
	}
	return err
}

// An absentDisplay is one whose threads or frames are not there at this stop.
type absentDisplay struct {
	Display int         `json:"display"`
	Error   *view.Error `json:"error"`
}

func (d absentDisplay) JSON(r *view.Records) { r.Add(d) }

func (d absentDisplay) Text(p *view.Page) {
	p.Styledf(view.Faint, "%d: <%s> %s", d.Display, d.Error.Code, d.Error.Message)
}
