// Package dwarflab gives tests one C++ program in every format of debug information, and
// sections in memory that they can damage.
package dwarflab

import (
	"debug/elf"
	"embed"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/test/lab"
)

//go:embed testdata
var sources embed.FS

// Format is a way to build the program.
type Format struct {
	Name     string
	Compiler lab.Compiler
	Flags    string
	After    [][]string
}

var (
	llvmPackage = [][]string{{"llvm-dwp", "-e", "$OUT", "-o", "$OUT.dwp"}, {"rm", "other.dwo", "shapes.dwo"}}
	dwzShared   = [][]string{{"cp", "$OUT", "twin"}, {"dwz", "-m", "common.debug", "$OUT", "twin"}}
)

// Formats lists the formats. All have the same code as the compiler's first, unless their names end in "lto".
var Formats = []Format{
	{"gcc-5", lab.GCC, "-gdwarf-5", nil},
	{"gcc-2", lab.GCC, "-gdwarf-2", nil},
	{"gcc-4-types", lab.GCC, "-gdwarf-4 -fdebug-types-section -gz", nil},
	{"gcc-5-types-64", lab.GCC, "-gdwarf-5 -fdebug-types-section -gdwarf64", nil},
	{"gcc-4-dwo", lab.GCC, "-gdwarf-4 -gsplit-dwarf", nil},
	{"gcc-5-dwo-types", lab.GCC, "-gdwarf-5 -gsplit-dwarf -fdebug-types-section", nil},
	{"gcc-dwz", lab.GCC, "-gdwarf-5", [][]string{{"dwz", "$OUT"}}},
	{"gcc-dwz-shared", lab.GCC, "-gdwarf-5", dwzShared},
	{"gcc-lto", lab.GCC, "-flto", nil},
	{"clang-5", lab.Clang, "-gdwarf-5", nil},
	{"clang-3", lab.Clang, "-gdwarf-3", nil},
	{"clang-5-simple-64", lab.Clang, "-gdwarf-5 -gdwarf64 -gsimple-template-names", nil},
	{"clang-4-dwp-types", lab.Clang, "-gdwarf-4 -gsplit-dwarf -fdebug-types-section", llvmPackage},
	{"clang-5-dwp-types", lab.Clang, "-gdwarf-5 -gsplit-dwarf -fdebug-types-section", llvmPackage},
	{"clang-lto", lab.Clang, "-flto", nil},
}

// Named returns one of Formats.
func Named(name string) Format {
	return Formats[slices.IndexFunc(Formats, func(f Format) bool { return f.Name == name })]
}

// Each runs test for every format.
func Each(t *testing.T, test func(*testing.T, Format)) {
	for _, format := range Formats {
		t.Run(format.Name, func(t *testing.T) { test(t, format) })
	}
}

// Build compiles the program, which prints the layout of its types.
func (f Format) Build(t testing.TB) *lab.Program {
	t.Helper()
	text := map[string]string{}
	for _, name := range []string{"shapes.cpp", "other.cpp", "shared.h"} {
		content, err := sources.ReadFile("testdata/" + name)
		Check(t, err)
		text[name] = string(content)
	}
	flags := strings.Fields("-std=c++17 -O1 -w -ffunction-sections -Wl,--gc-sections " + f.Flags)
	return lab.Build(t, lab.Spec{Name: "shapes", Text: text, Compiler: f.Compiler, Flags: flags, After: f.After})
}

// Open returns a program's debug sections, and through them the files that it refers to.
func Open(t testing.TB, path string) object.DWARF {
	t.Helper()
	files := finder.New(finder.Options{})
	t.Cleanup(func() { Check(t, files.Close()) })
	file, err := files.Open(path)
	Check(t, err)
	source, err := file.DWARF()
	Check(t, err)
	return source
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Memory is debug information in memory. It is its own supplement, package and split file.
type Memory struct {
	Sections map[string]object.Section
	Stored   Store
}

// Load reads the debug sections of ELF files, of any class, with debug/elf.
func Load(t testing.TB, paths ...string) Memory {
	t.Helper()
	m := Memory{Sections: map[string]object.Section{}}
	for _, path := range paths {
		file, err := elf.Open(path)
		Check(t, err)
		for _, section := range file.Sections {
			if strings.HasPrefix(section.Name, ".debug_") {
				data, err := section.Data()
				Check(t, err)
				m.Sections[section.Name] = object.Bytes(data)
			}
		}
		Check(t, file.Close())
	}
	return m
}

// Bytes returns the content of a section.
func (m Memory) Bytes(name string) []byte {
	data, _ := m.Sections[name].(object.Bytes)
	return data
}

// With returns a copy in which one section is replaced.
func (m Memory) With(name string, section object.Section) Memory {
	m.Sections = maps.Clone(m.Sections)
	m.Sections[name] = section
	return m
}

// Damaged returns a copy in which patch overwrites part of a section. Any numbers will do.
func (m Memory) Damaged(section, offset uint, patch []byte) Memory {
	names := slices.Sorted(maps.Keys(m.Sections))
	name := names[section%uint(len(names))]
	data := slices.Clone(m.Bytes(name))
	copy(data[offset%uint(max(len(data), 1)):], patch)
	return m.With(name, object.Bytes(data))
}

// Path implements object.DWARF.
func (Memory) Path() string { return "memory" }

// Section implements object.DWARF.
func (m Memory) Section(name string) object.Section { return m.Sections[name] }

// Supplement implements object.DWARF.
func (m Memory) Supplement() (object.DWARF, error) { return m.ifHas(".debug_sup") }

// Package implements object.DWARF.
func (m Memory) Package() (object.DWARF, error) { return m.ifHas(".debug_cu_index") }

// Split implements object.DWARF.
func (m Memory) Split(_, _ string) (object.DWARF, error) { return m.ifHas(".debug_info.dwo") }

// Store implements object.DWARF.
func (m Memory) Store() object.Store {
	if m.Stored == nil {
		return object.NoStore{}
	}
	return m.Stored
}

func (m Memory) ifHas(section string) (object.DWARF, error) {
	if m.Sections[section] == nil {
		return nil, fault.MissingFile.Errorf("no file has %s", section)
	}
	return m, nil
}

// Store is an object.Store in memory.
type Store map[string][]byte

// Load implements object.Store.
func (s Store) Load(name string) object.Section {
	if s[name] == nil {
		return nil
	}
	return object.Bytes(s[name])
}

// Save implements object.Store.
func (s Store) Save(name string, data []byte) { s[name] = data }

// Guarded is a section that asks Before ahead of each read, and fails if that does.
type Guarded struct {
	object.Section
	Before func(offset, n uint64) error
}

// Slice implements object.Section.
func (g Guarded) Slice(offset, n uint64) ([]byte, error) {
	if err := g.Before(offset, n); err != nil {
		return nil, err
	}
	return g.Section.Slice(offset, n)
}

// CString implements object.Section.
func (g Guarded) CString(offset uint64) ([]byte, error) {
	if err := g.Before(offset, 1); err != nil {
		return nil, err
	}
	return g.Section.CString(offset)
}
