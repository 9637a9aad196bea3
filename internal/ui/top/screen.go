package top

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/tlv/tlv/internal/ui/spool"
	"github.com/tlv/tlv/internal/ui/view"
)

const (
	enterScreen = "\x1b[?1049h\x1b[?25l" // the alternate screen, without a cursor
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"

	// headerAndFooter is the number of lines that are not threads: two above and two below.
	headerAndFooter = 4
	// maxBacklog is room for a few frames.
	maxBacklog = 64 << 10
)

// Screen is a terminal that shows the latest sample and takes keys.
type Screen struct {
	// Keys has what the user presses. It is closed at the end of input.
	Keys <-chan string
	// Close gives the terminal back.
	Close func() error

	out   *os.File
	queue *spool.Spool // of out
	color bool
}

// NewScreen takes over a terminal.
func NewScreen(in, out *os.File, queue *spool.Spool, color bool) (*Screen, error) {
	saved, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, fmt.Errorf("setting up the terminal: %w", err)
	}
	keys := make(chan string)
	go readKeys(in, keys)
	_, _ = io.WriteString(queue, enterScreen)
	return &Screen{Keys: keys, out: out, queue: queue, color: color, Close: sync.OnceValue(func() error {
		_, _ = io.WriteString(queue, leaveScreen)
		return term.Restore(int(in.Fd()), saved)
	})}, nil
}

func readKeys(in io.Reader, keys chan<- string) {
	defer close(keys)
	arrows := strings.NewReplacer("\x1b[D", "<", "\x1b[C", ">")
	for buf := make([]byte, 64); ; {
		n, err := in.Read(buf)
		if err != nil {
			return
		}
		for _, key := range arrows.Replace(string(buf[:n])) {
			keys <- string(key)
		}
	}
}

// Draw replaces what the terminal shows, unless that has fallen behind.
func (s *Screen) Draw(sample *Sample) {
	if s.queue.Backlog() > maxBacklog {
		return
	}
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	var text bytes.Buffer
	page := view.NewPage(&text, &text)
	page.Color, page.Width = s.color, func() int { return width }
	page.Show(frame{sample, max(height-headerAndFooter, 1), width})
	lines := strings.ReplaceAll(strings.TrimSuffix(text.String(), "\n"), "\n", clearLine+"\r\n")
	_, _ = io.WriteString(s.queue, home+lines+clearBelow)
}

// A frame is a sample as it fits a screen.
type frame struct {
	*Sample
	rows, width int
}

func (f frame) Text(p *view.Page) {
	f.table(p, f.rows)
	p.Styledf(view.Faint, "%.*s", f.width, "Reads do not pause the process, so a value can be torn.")
	p.Styledf(view.Faint, "%.*s", f.width, "< > sort by another column   r reverse   q quit")
}

// Press applies a key to the sample's order, and reports whether it asks to quit.
func (s *Sample) Press(key string) (quit bool) {
	keys := 1 + 2*len(s.titles)
	step := map[string]int{">": 1, "<": keys - 1}[key]
	for step != 0 {
		s.Order.Key = (s.Order.Key + step) % keys
		if isRate := s.Order.Key > 0 && s.Order.Key%2 == 0; !isRate || s.hasRate(s.Order.Key/2-1) {
			break
		}
	}
	if key == "r" {
		s.Order.Reversed = !s.Order.Reversed
	}
	// In raw mode, Ctrl-C and Ctrl-D arrive as keys. The empty key is the end of input.
	return key == "q" || key == "\x03" || key == "\x04" || key == ""
}
