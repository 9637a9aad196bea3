package session

import (
	"io"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/tlv/tlv/internal/base/fault"
)

// maxSource is several times the size of SQLite's amalgamation.
const maxSource = 64 << 20

// Substitution says that the sources which were compiled in the folder From are now in To.
type Substitution struct{ From, To string }

// FindSource returns the path on this machine of a source file that debug information names.
func (s *Session) FindSource(recorded string) (string, error) {
	var places []string
	for _, rule := range s.Substitutions {
		if rest, ok := strings.CutPrefix(path.Clean(recorded), strings.TrimSuffix(path.Clean(rule.From), "/")+"/"); ok {
			places = append(places, path.Join(rule.To, rest))
		}
	}
	if s.Target.HostPath != nil {
		places = append(places, s.Target.HostPath(recorded))
	}
	for _, place := range append(places, recorded) {
		// The target chose the name. Files in /proc have no size, and reading some has effects.
		if info, err := os.Stat(place); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return place, nil
		}
	}
	return "", fault.MissingFile.Errorf("cannot find %s; say where it is with `config substitute-path FROM TO`", recorded)
}

// Source returns the lines of a source file that debug information names.
func (s *Session) Source(recorded string) ([]string, error) {
	place, err := s.FindSource(recorded)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(place, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fault.MissingFile.Errorf("%w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSource+1))
	switch {
	case err != nil:
		return nil, fault.Unreadable.Errorf("%w", err)
	case len(text) > maxSource:
		return nil, fault.Unsupported.Errorf("%s is larger than %d MiB, the limit for a source file", place, maxSource>>20)
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), "\n"), nil
}
