package wasmfile

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
)

// DebugPath implements object.File.
func (f *File) DebugPath() string {
	if f.debug == nil {
		return ""
	}
	return f.debug.path
}

// DWARF implements object.File.
func (f *File) DWARF() (object.DWARF, error) {
	if f.debug == nil {
		return nil, f.noDebug
	}
	return sections{f.debug, f.options}, nil
}

func (f *File) findDebug() {
	switch link := wasmbin.NewCursor(f.custom("external_debug_info")).Name(); {
	case f.custom(".debug_info") != nil:
		f.debug = f.module
	case link == "":
		f.noDebug = fault.MissingFile.Errorf("%s has no debug information; build it with -g", f.path)
	default:
		f.debug, f.noDebug = f.options.find(pathOf(link), f.checkDebug)
		if f.noDebug != nil {
			f.options.Monitor.Warnf("the debug information of %s is missing: %v", f.path, f.noDebug)
		}
	}
	f.split = f.debug != nil && bytes.Contains(f.debug.custom(".debug_str"), []byte(".dwo\x00"))
}

// pathOf returns the local file that a URL may stand for. Nothing is ever downloaded.
func pathOf(link string) string {
	switch parsed, err := url.Parse(link); {
	case err != nil:
		return link
	case parsed.Host == "":
		return parsed.Path
	default:
		return filepath.Base(parsed.Path)
	}
}

func (f *File) checkDebug(debug *module) error {
	id, code := debug.BuildID(), debug.section(wasmbin.CodeSection, "")
	haveIDs := id != "" && f.BuildID() != ""
	switch {
	case debug.custom(".debug_info") == nil:
		return fault.MissingFile.Errorf("%s has no DWARF", debug.path)
	case haveIDs && id != f.BuildID(), !haveIDs && code != nil && !f.sameContents(debug):
		return fault.MissingFile.Errorf("%s belongs to another build", debug.path)
	case !haveIDs && code == nil:
		f.options.Monitor.Warnf("%s has neither code nor a build ID, so it may belong to another build", debug.path)
	}
	return nil
}

// sameContents compares the sections that decide addresses, as far as other keeps them.
func (m *module) sameContents(other *module) bool {
	for _, id := range []byte{wasmbin.CodeSection, wasmbin.DataSection} {
		if theirs := other.section(id, ""); theirs != nil && !bytes.Equal(theirs, m.section(id, "")) {
			return false
		}
	}
	return true
}

// find returns the first acceptable module among the places where path may be.
func (o Options) find(path string, check func(*module) error) (*module, error) {
	var places []string
	if filepath.IsAbs(path) {
		places = append(places, filepath.Join(o.Sysroot, path))
	}
	for _, dir := range append([]string{o.Dir, o.Sysroot}, o.DebugDirs...) {
		if dir != "" {
			places = append(places, filepath.Join(dir, path), filepath.Join(dir, filepath.Base(path)))
		}
	}
	var rejection error
	for _, place := range places {
		if !Is(place) {
			continue
		}
		m, err := readModule(place)
		if err == nil {
			err = check(m)
		}
		if err == nil {
			return m, nil
		}
		rejection = cmp.Or(rejection, err)
	}
	rejection = cmp.Or(rejection, errors.New("there is no such module"))
	return nil, fault.MissingFile.Errorf("%q: %w; name its folder with --debug-dir", path, rejection)
}

func readModule(path string) (*module, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return parseModule(path, data)
}

// sections implements object.DWARF.
type sections struct {
	module  *module
	options Options
}

func (s sections) Path() string                    { return s.module.path }
func (sections) Supplement() (object.DWARF, error) { return nil, nil }
func (sections) Store() object.Store               { return object.NoStore{} }

func (s sections) Section(name string) object.Section {
	if body := s.module.custom(name); body != nil {
		return object.Bytes(body)
	}
	return nil
}

func (s sections) Package() (object.DWARF, error) { return s.Split(s.module.path+".dwp", "") }

func (s sections) Split(name, compDir string) (object.DWARF, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(compDir, name)
	}
	m, err := s.options.find(name, func(*module) error { return nil })
	if err != nil {
		return nil, err
	}
	return sections{m, s.options}, nil
}
