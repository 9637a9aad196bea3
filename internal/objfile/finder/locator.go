package finder

import (
	"cmp"
	"hash/crc32"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// locator finds the debug, dwz and split files of the files that a Finder has opened.
type locator struct{ *Finder }

// DebugFile implements elffile.Locator.
func (l locator) DebugFile(program *elffile.File, reach elffile.Reach) (*elffile.File, error) {
	from := l.originOf(program)
	from.debugSearch.Do(func() {
		from.debug = search{
			check:    func(debug *elffile.File) error { return checkDebugFile(program, debug) },
			complete: (*elffile.File).HasOwnDWARF,
		}
		from.debug.tryAll(l.Finder, concat(l.byBuildID(program.BuildID(), ".debug"), l.byDebugLink(program, from),
			l.inElfutilsCache(program.BuildID()), l.indexed(program.BuildID())))
	})
	s := from.debug
	if reach == elffile.Download {
		s.tryServers(l.Finder, program.BuildID(), debugInfo)
	}
	if s.file == nil {
		return nil, s.failure("debug information for "+describe(program.Path(), program.BuildID()),
			"build with -g, install its debug package, name a directory with --debug-dir, or set DEBUGINFOD_URLS")
	}
	l.remember(s.file, &origin{hostPath: s.hostPath, dirs: from.dirs})
	return s.file, nil
}

func checkDebugFile(program, debug *elffile.File) error {
	if _, hasSymbols := debug.Section(".symtab"); debug == program || !hasSymbols && !debug.HasOwnDWARF() {
		return errUseless
	}
	if err := (Want{BuildID: program.BuildID(), Arch: program.Arch()}).Check(debug); err != nil {
		return err
	}
	if err := checkSameCode(program, debug); err != nil || program.BuildID() != "" {
		return err
	}
	link, _ := program.DebugLink()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, debug.Contents()); err != nil {
		return err
	}
	if sum.Sum32() != link.CRC {
		return fault.MissingFile.Errorf("%s has CRC %08x, not %08x", debug.Path(), sum.Sum32(), link.CRC)
	}
	return nil
}

// checkSameCode refuses the debug file from before BOLT, or from another run of it. BOLT keeps the
// debug link, and gives all its results one build ID.
func checkSameCode(program, debug *elffile.File) error {
	if !program.IsFromBOLT() && !debug.IsFromBOLT() {
		return nil
	}
	if len(program.Sections()) > 0 && !slices.Equal(program.ExecutableRanges(), debug.ExecutableRanges()) || program.Entry() != debug.Entry() {
		return fault.MissingFile.Errorf("%s describes other code than %s has, which BOLT has moved", debug.Path(), program.Path())
	}
	return nil
}

// byDebugLink yields the paths that gdb documents for .gnu_debuglink, and the caller's directories.
func (l locator) byDebugLink(program *elffile.File, from *origin) iter.Seq[string] {
	link, ok := program.DebugLink()
	if !ok {
		return concat()
	}
	return concat(l.near(from, link.Name), l.near(from, ".debug/"+link.Name), l.inDebugTrees(filepath.Join(filepath.Dir(from.targetPath), link.Name)))
}

// near yields the possible paths of a relative name: beside a file, on the host and as the target
// sees it, and in the directories that the user or the caller named.
func (l locator) near(from *origin, name string) iter.Seq[string] {
	var paths []string
	if from.hostPath != "" {
		paths = append(paths, filepath.Dir(from.hostPath)+"/"+name) // not Join: ".." must follow links
	}
	if from.targetPath != "" {
		paths = slices.AppendSeq(paths, l.inRoots(filepath.Dir(from.targetPath)+"/"+name))
	}
	return slices.Values(slices.Concat(paths, inEach(l.options.DebugDirs, name), inEach(from.dirs, name)))
}

// Supplement implements elffile.Locator.
func (l locator) Supplement(debug *elffile.File, link elffile.SupplementLink) (*elffile.File, error) {
	s := search{check: func(file *elffile.File) error {
		if id := file.SupplementID(); id != link.ID || id == "" {
			return fault.MissingFile.Errorf("%s has build ID %s, not %s", file.Path(), cmp.Or(id, "(none)"), link.ID)
		}
		return Want{Arch: debug.Arch()}.Check(file)
	}}
	from := l.originOf(debug)
	if filepath.IsAbs(link.Name) {
		s.tryAll(l.Finder, l.inRoots(link.Name))
		s.tryAll(l.Finder, l.inDebugTrees(strings.TrimPrefix(link.Name, systemDebugDir)))
	} else {
		s.tryAll(l.Finder, l.near(from, link.Name))
	}
	s.tryAll(l.Finder, concat(l.byBuildID(link.ID, ".debug"), l.near(from, filepath.Base(link.Name)), l.inElfutilsCache(link.ID), l.indexed(link.ID)))
	s.tryServers(l.Finder, link.ID, debugInfo)
	if s.file == nil {
		return nil, s.failure(describe(link.Name, link.ID)+", which holds part of the debug information of "+debug.Path(),
			"install the whole debug package, or name a directory with --debug-dir")
	}
	return s.file, nil
}

// splitSearch looks for split DWARF. It has no build ID: the reader checks each unit's own ID.
func splitSearch(program *elffile.File) search {
	return search{check: func(file *elffile.File) error {
		if !file.HasOwnDWARF() {
			return fault.MissingFile.Errorf("%s has no debug information", file.Path())
		}
		return Want{Arch: program.Arch()}.Check(file)
	}}
}

// Package implements elffile.Locator.
func (l locator) Package(program, debug *elffile.File) (*elffile.File, error) {
	from, debugFrom := l.originOf(program), l.originOf(debug)
	name := filepath.Base(cmp.Or(from.targetPath, program.Path())) + ".dwp"
	s := splitSearch(program)
	s.tryAll(l.Finder, concat(
		l.near(from, filepath.Base(program.Path())+".dwp"),
		l.near(from, name),
		l.near(debugFrom, filepath.Base(debug.Path())+".dwp"),
		l.near(debugFrom, name),
		l.inDebugTrees(from.targetPath+".dwp"),
		l.byBuildID(program.BuildID(), ".dwp"),
	))
	if s.file == nil {
		return nil, s.failure(name, "put it beside the program, or name its directory with --debug-dir")
	}
	return s.file, nil
}

// Split implements elffile.Locator.
func (l locator) Split(program *elffile.File, name, compDir string) (*elffile.File, error) {
	from, built := l.originOf(program), name
	if !filepath.IsAbs(name) {
		built = filepath.Join(compDir, name)
	}
	s := splitSearch(program)
	s.tryAll(l.Finder, concat(
		slices.Values([]string{l.InSysroot(built)}),
		l.near(from, name),
		l.inDebugTrees(built),
		l.near(from, filepath.Base(name)),
		slices.Values([]string{built}), // a build tree on the host, for a program in a container
	))
	if s.file == nil {
		return nil, s.failure(built+", which holds part of the debug information of "+program.Path(),
			"put it or a .dwp file beside the program, or name its directory with --debug-dir")
	}
	return s.file, nil
}
