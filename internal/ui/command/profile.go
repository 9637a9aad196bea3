package command

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/tlv/tlv/internal/ui/view"
)

// WriteProfile writes a profile to a file, once the process is running again.
func (c *Call) WriteProfile(path string, profile *view.Profile) error {
	if _, deferred := c.Output.(deferredOutput); !deferred {
		if err := c.Snapshot.Once(); err != nil {
			return err
		}
	}
	return c.AfterPause(func() error {
		var data bytes.Buffer
		if err := cmp.Or(profile.Write(&data), os.WriteFile(path, data.Bytes(), 0o644)); err != nil {
			return fmt.Errorf("cannot write the profile: %w", err)
		}
		c.Show(writtenProfile{path, profile.Samples()})
		return nil
	})
}

type writtenProfile struct {
	Path    string `json:"profile"`
	Samples int    `json:"samples"`
}

func (w writtenProfile) JSON(r *view.Records) { r.Add(w) }

func (w writtenProfile) Text(p *view.Page) {
	p.Linef("Wrote %s (%d samples); `go tool pprof` reads it", w.Path, w.Samples)
}
