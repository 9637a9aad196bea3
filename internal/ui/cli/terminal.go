package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/view"
)

// progressDelay is how long work may take before it gets a progress bar.
const progressDelay = 500 * time.Millisecond

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// output returns where results go.
func (a *app) output() view.Output {
	if a.json {
		return view.NewRecords(a.streams.results())
	}
	return a.page()
}

func (a *app) page() *view.Page {
	page := view.NewPage(a.streams.results(), a.streams.remarks())
	if isTerminal(os.Stdout) {
		page.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		page.Width = func() int {
			width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0, for no limit, if it fails
			return width
		}
	}
	return page
}

// aside returns a page on standard error.
func (a *app) aside() *view.Page { return view.NewPage(a.streams.remarks(), a.streams.remarks()) }

// A display writes warnings, and on a terminal a progress bar.
type display struct {
	to       io.Writer
	terminal bool

	bar           *progressbar.ProgressBar
	working       bool
	started, last time.Time
}

func newDisplay(to io.Writer) *display { return &display{to: to, terminal: isTerminal(os.Stderr)} }

func (d *display) Progress(label string, done, total uint64) {
	// Work that goes on in short stretches counts as one.
	if time.Since(d.last) > progressDelay && d.bar == nil && !d.working {
		d.started = time.Now()
	}
	d.last, d.working = time.Now(), true
	if !d.terminal || time.Since(d.started) < progressDelay {
		return
	}
	if d.bar == nil {
		d.bar = progressbar.NewOptions(1000, progressbar.OptionSetWriter(d.to), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionUseANSICodes(true))
		d.bar.Describe(render.Escape(label))
	}
	// The bar must not finish by itself: only EndProgress knows when the work has.
	_ = d.bar.Set(int(999 * min(float64(done)/float64(max(total, 1)), 1)))
}

func (d *display) EndProgress() {
	d.working = false
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
}

func (d *display) Warn(message string) {
	d.EndProgress()
	view.NewPage(d.to, d.to).Errorf("warning: %s", message)
}
