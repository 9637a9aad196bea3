package top

import (
	"context"
	"time"

	"github.com/tlv/tlv/internal/ui/view"
)

// Loop takes samples at a steady pace and shows them.
type Loop struct {
	Sampler  *Sampler
	Interval time.Duration
	Count    int // 0 for no end
	Order    Order
	Output   view.Output
	// OpenScreen, if set, gives the terminal to use in place of Output.
	OpenScreen func() (*Screen, error)
	// Stopped reports whether nobody reads the output any more.
	Stopped func() bool
}

// Run ends when the count is reached, the user quits, or the process is gone.
func (l *Loop) Run(ctx context.Context) error {
	sample, err := l.Sampler.Take(ctx)
	if err != nil {
		return err
	}
	if invalid := sample.ExpressionError(); invalid != nil {
		if _, forPrograms := l.Output.(*view.Records); forPrograms {
			l.Output.Show(sample)
		}
		return invalid
	}
	show := func() { l.Output.Show(sample) }
	var keys <-chan string
	if l.OpenScreen != nil {
		screen, err := l.OpenScreen()
		if err != nil {
			return err
		}
		defer func() { _ = screen.Close() }()
		show, keys = func() { screen.Draw(sample) }, screen.Keys
	}
	ticker := time.NewTicker(l.Interval)
	defer ticker.Stop()
	for sample.Order = l.Order; ; {
		show()
		if sample.number == l.Count || l.Stopped() {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case key := <-keys:
			if sample.Press(key) {
				return nil
			}
		case <-ticker.C:
			order := sample.Order
			sample, err = l.Sampler.Take(ctx)
			if err != nil {
				return err
			}
			sample.Order = order
		}
	}
}
