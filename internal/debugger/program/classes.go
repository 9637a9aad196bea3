package program

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// Vtable is the group of virtual tables of one class, or of several if the linker folded them.
type Vtable struct {
	Module *Module
	// Start and End are addresses in the process. A vtable pointer is above Start, and can equal End.
	Start, End uint64
}

// vtableList is what the symbols of all modules say of vtables.
type vtableList struct {
	sorted []Vtable
	copies map[string]int // how many local symbols have a name
}

// Vtables returns the vtables of all modules by address, without those for objects under construction. It reads no DWARF.
func (p *Program) Vtables() ([]Vtable, error) {
	list, err := p.vtableList()
	return list.sorted, err
}

func (p *Program) vtableList() (vtableList, error) {
	return p.cache.vtables.get(struct{}{}, func() (vtableList, error) {
		list := vtableList{copies: map[string]int{}}
		err := EachInfo(p.modules, func(m *Module, info *debuginfo.Module) error {
			for _, s := range info.File.Symbols().Mentioning("_ZTV") {
				if s.Kind != object.Data || s.Size == 0 || !strings.HasPrefix(s.Name, "_ZTV") {
					continue
				}
				list.sorted = append(list.sorted, Vtable{m, m.Bias + s.Value, m.Bias + s.Value + s.Size})
				if stem, _ := cxxname.Stem(s.Name); s.Local {
					list.copies[stem]++
				}
			}
			return p.Monitor.Context().Err()
		})
		slices.SortFunc(list.sorted, func(a, b Vtable) int { return cmp.Compare(a.Start, b.Start) })
		list.sorted = slices.Compact(list.sorted)
		return list, err
	})
}

// ClassName names the most derived class of an object that has a vtable pointer, as a cast accepts it. For a
// folded vtable it joins all names with "or", and for any other address it returns "". It reads DWARF only for
// classes that involve a lambda, a function, an enumerator or an anonymous namespace.
func (p *Program) ClassName(vtablePointer uint64) (string, error) {
	classes, err := p.classesAt(vtablePointer, false)
	return value.ClassNames(classes), err
}

// DynamicType returns the class that a vtable belongs to, or nil if it is not known for certain.
func (p *Program) DynamicType(vtablePointer uint64) (*ctype.Type, error) {
	classes, err := p.Classes(vtablePointer)
	if len(classes) != 1 {
		return nil, err
	}
	return classes[0].Type, err
}

// Classes returns the classes that a vtable belongs to. There are several if the linker folded their vtables.
func (p *Program) Classes(vtablePointer uint64) ([]value.Class, error) {
	return p.classesAt(vtablePointer, true)
}

type classKey struct {
	vtablePointer uint64
	withTypes     bool
}

func (p *Program) classesAt(vtablePointer uint64, withTypes bool) ([]value.Class, error) {
	vtablePointer = p.Target.Arch().Untagged(vtablePointer)
	m, info := p.InfoAt(vtablePointer - 1) // it is past the table's header, and can be the very end of the table
	if info == nil {
		return nil, p.Monitor.Context().Err()
	}
	return p.cache.classes.get(classKey{vtablePointer, withTypes}, func() ([]value.Class, error) {
		symbols := info.File.Symbols().AllAt(vtablePointer - 1 - m.Bias)
		if len(symbols) == 0 {
			symbols = p.symbolFromTypeInfo(vtablePointer)
		}
		var classes []value.Class
		for _, symbol := range symbols {
			vtable, ok := debuginfo.VtableOf(symbol)
			if !ok {
				continue
			}
			class, err := p.classOf(m, info, vtable, withTypes)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(classes, func(other value.Class) bool { return isSameClass(class, other) }) {
				classes = append(classes, class)
			}
		}
		slices.SortStableFunc(classes, func(a, b value.Class) int { return cmp.Compare(a.Name, b.Name) })
		return classes, nil
	})
}

func isSameClass(a, b value.Class) bool {
	return a == b || a.Name == b.Name && a.Type != nil && b.Type != nil && a.Type.SameLayout(b.Type)
}

func (p *Program) classOf(m *Module, info *debuginfo.Module, vtable debuginfo.Vtable, withType bool) (value.Class, error) {
	class := value.Class{Name: vtable.ClassName()}
	// Compilers spell an enumerator among the arguments in several ways, and a cast needs DWARF's.
	if withType || !vtable.IsPlain() || strings.Contains(vtable.Class, "(") {
		t, err := p.typeOfVtable(m, info, vtable)
		if fault.CodeOf(err) == fault.Interrupted {
			return class, err
		} else if err != nil {
			p.Monitor.Warnf("finding the class %s: %v", class.Name, err)
		}
		if t != nil {
			class = value.Class{Name: t.String(), Type: t}
		}
	}
	// Classes of several files can share a name. A lambda's has its file already.
	file := info.Classes.SourceFile(vtable, class.Type)
	if file == "" || strings.Contains(class.Name, ctype.LambdaPrefix) {
		return class, nil
	}
	list, err := p.vtableList()
	if stem, _ := cxxname.Stem(vtable.Name); list.copies[stem] > 1 {
		class.Name = qualify(file, cxxname.Quote(class.Name))
	}
	return class, err
}

// typeOfVtable returns nil if no module describes the class.
func (p *Program) typeOfVtable(m *Module, info *debuginfo.Module, vtable debuginfo.Vtable) (*ctype.Type, error) {
	t, err := info.Classes.Of(vtable, func(table debuginfo.Vtable) []uint64 { return p.slots(m, table) })
	if t != nil || err != nil || !vtable.IsPlain() && !vtable.Preemptible && (vtable.Local || vtable.Size == 0) {
		return t, err
	}
	// The loader copies a library's vtable into the executable, or binds the library to the executable's.
	err = EachInfo(p.modules, func(_ *Module, other *debuginfo.Module) (err error) {
		if other != info {
			t, err = other.Classes.Of(vtable, nil)
		}
		if t != nil {
			return errFound
		}
		return err
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return t, err
}

// slots returns those of a vtable's first words that point into its module, without the load bias.
func (p *Program) slots(m *Module, vtable debuginfo.Vtable) (slots []uint64) {
	const maxBytes = 2048
	c := cursor.Cursor{Data: make([]byte, min(vtable.Size, maxBytes))}
	if p.Target.ReadMemory(m.Bias+vtable.Value, c.Data) != nil {
		return nil
	}
	for c.More() {
		if word := c.Fixed(p.Target.Arch().PointerSize); m.Start <= word && word < m.End {
			slots = append(slots, word-m.Bias)
		}
	}
	return slots
}

// symbolFromTypeInfo makes up the symbol of a stripped vtable from the class's std::type_info, if there is one.
func (p *Program) symbolFromTypeInfo(vtablePointer uint64) []object.Symbol {
	const maxName = 4096
	size := uint64(p.Target.Arch().PointerSize)
	word := func(addr uint64) uint64 {
		data := make([]byte, size)
		if p.ModuleAt(addr) == nil || p.Target.ReadMemory(addr, data) != nil {
			return 0
		}
		return cursor.LittleEndian(data)
	}
	typeInfo := word(vtablePointer - size)
	_, kind, _ := p.SymbolAt(word(typeInfo))
	// Other data points to a type_info too, but not after an offset-to-top.
	toTop := int64(word(vtablePointer - 2*size))
	if !strings.HasPrefix(kind.Name, "_ZTVN10__cxxabiv1") || !strings.HasSuffix(kind.Name, "class_type_infoE") || toTop > 0 {
		return nil
	}
	var name []byte
	at, next := word(typeInfo+size)<<1>>1, []byte{0} // libc++ may use the top bit as a flag
	for len(name) < maxName && p.Target.ReadMemory(at+uint64(len(name)), next) == nil {
		if next[0] == 0 {
			return []object.Symbol{{Name: "_ZTV" + strings.TrimPrefix(string(name), "*")}} // gcc's mark of a private class
		}
		name = append(name, next[0])
	}
	return nil
}
