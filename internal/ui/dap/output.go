package dap

import (
	"unicode/utf8"

	"github.com/tlv/tlv/internal/eval/render"
)

// A stream turns what is written to it into output events.
type stream struct {
	editor   *sender
	category string
	partial  []byte // the start of a character, which JSON could not carry alone
}

func (s *stream) Write(data []byte) (int, error) {
	s.partial = append(s.partial, data...)
	whole := len(s.partial)
	for i := whole - 1; i >= 0 && i > len(s.partial)-utf8.UTFMax; i-- {
		if !utf8.FullRune(s.partial[i:]) {
			whole = i
		}
	}
	if whole > 0 {
		s.editor.output(s.category, string(s.partial[:whole]))
	}
	s.partial = append(s.partial[:0], s.partial[whole:]...)
	return len(data), nil
}

// warnings is the monitor.Display of a session in an editor.
type warnings struct{ editor *sender }

func (warnings) Progress(string, uint64, uint64) {}
func (warnings) EndProgress()                    {}

func (w warnings) Warn(message string) {
	w.editor.output("console", "warning: "+render.Escape(message)+"\n")
}
