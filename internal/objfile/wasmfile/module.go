package wasmfile

import (
	"fmt"

	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
)

// A module is the parsed sections of one file.
type module struct {
	path     string
	sections []wasmbin.Section

	importedFunctions []string
	functions         []function
	codeOffset        int    // of the code section's contents, from which DWARF counts
	start             uint32 // the start function, or None
	memories          []wasmbin.Limits
	memoryName        string // under which the memory is imported
	globals           []wasmbin.Global
	segments          []wasmbin.Segment

	globalNames, segmentNames map[string]uint32
}

type function struct {
	offset int // of the body, in the file
	body   []byte
	name   string // from the name section
}

// The kinds of import and export.
const (
	externFunction = iota
	externTable
	externMemory
	externGlobal
	externTag
)

func parseModule(path string, data []byte) (*module, error) {
	m := &module{path: path, start: None, globalNames: map[string]uint32{}, segmentNames: map[string]uint32{}}
	var err error
	m.sections, err = wasmbin.Sections(data)
	for i := 0; i < len(m.sections) && err == nil; i++ {
		err = m.sections[i].Read(func(c *wasmbin.Cursor) { m.readSection(m.sections[i], c) })
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m.readNames(m.custom("name"))
	return m, nil
}

func (m *module) readSection(s wasmbin.Section, c *wasmbin.Cursor) {
	switch s.ID {
	case wasmbin.ImportSection:
		for range c.Vector() {
			m.readImport(c)
		}
	case wasmbin.MemorySection:
		m.memories = wasmbin.ReadVector(c, m.memories, c.Limits)
	case wasmbin.GlobalSection:
		m.globals = wasmbin.ReadVector(c, m.globals, c.Global)
	case wasmbin.ExportSection:
		for range c.Vector() {
			if name, kind, index := c.Name(), c.Byte(), c.Uint(); kind == externGlobal && int(index) < len(m.globals) {
				m.globalNames[name] = index
			}
		}
	case wasmbin.StartSection:
		m.start = c.Uint()
	case wasmbin.CodeSection:
		m.codeOffset = s.Offset
		for range c.Vector() {
			body := c.Block()
			m.functions = append(m.functions, function{offset: s.Offset + c.Pos - len(body), body: body})
		}
	case wasmbin.DataSection:
		m.segments = wasmbin.ReadVector(c, m.segments, c.Segment)
	}
}

func (m *module) readImport(c *wasmbin.Cursor) {
	from, name := c.Name(), c.Name()
	switch kind := c.Byte(); kind {
	case externFunction:
		c.Uint()
		m.importedFunctions = append(m.importedFunctions, name)
	case externTable:
		c.Type()
		c.Limits()
	case externMemory:
		m.memories, m.memoryName = append(m.memories, c.Limits()), name
	case externGlobal:
		if from == "env" {
			m.globalNames[name] = uint32(len(m.globals))
		}
		m.globals = append(m.globals, wasmbin.Global{Type: c.Type(), Mutable: c.Byte() != 0})
	case externTag:
		c.Byte()
		c.Uint()
	default:
		c.Failf("an import has the unknown kind %d", kind)
	}
}

// readNames takes what it can from a name section, since engines accept a damaged one too.
func (m *module) readNames(section []byte) {
	const functionNames, globalNames, segmentNames = 1, 7, 9
	for c := wasmbin.NewCursor(section); c.More(); {
		switch id, body := c.Byte(), c.Block(); id {
		case functionNames:
			m.readFunctionNames(wasmbin.NewCursor(body))
		case globalNames:
			readNameMap(body, m.globalNames, len(m.globals))
		case segmentNames:
			readNameMap(body, m.segmentNames, len(m.segments))
		}
	}
}

func (m *module) readFunctionNames(c *wasmbin.Cursor) {
	for range c.Vector() {
		if fn, name := m.defined(c.Uint()), c.Name(); fn != nil {
			fn.name = name
		}
	}
}

// defined returns the function that has an index, or nil if it is imported or there is none.
func (m *module) defined(index uint32) *function {
	if i := int(index) - len(m.importedFunctions); i >= 0 && i < len(m.functions) {
		return &m.functions[i]
	}
	return nil
}

func readNameMap(body []byte, indexes map[string]uint32, count int) {
	c := wasmbin.NewCursor(body)
	for range c.Vector() {
		if index, name := c.Uint(), c.Name(); int(index) < count {
			indexes[name] = index
		}
	}
}

// custom returns the body of a custom section, or nil.
func (m *module) custom(name string) []byte { return m.section(wasmbin.CustomSection, name) }

func (m *module) section(id byte, name string) []byte {
	for _, s := range m.sections {
		if s.ID == id && s.Name == name {
			return s.Body
		}
	}
	return nil
}

// global returns the index of the global with a name, or None.
func (m *module) global(name string) uint32 {
	if index, ok := m.globalNames[name]; ok {
		return index
	}
	return None
}

// constant returns the value of a global that never changes.
func (m *module) constant(index uint32) (uint32, bool) {
	if int64(index) >= int64(len(m.globals)) {
		return 0, false
	}
	g := m.globals[index]
	return g.Init.Value, !g.Mutable && g.Init.Known && !g.Init.Relative
}
