package debuginfo

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/objfile/object"
)

// verdictsName needs a new version whenever Guard can come to another conclusion about a file.
const verdictsName = "guards-v1"

// verdicts keeps Guard's conclusions between runs, because each takes a scan of a unit's code.
type verdicts struct {
	store      object.Store
	byVariable map[extent]verdict
	changed    bool
}

// A verdict is stored as it is, so its fields are exported for encoding/binary.
type verdict struct {
	Variable, Guard extent
	Guarded         bool
}

// An extent tells a symbol from the others of its file.
type extent struct {
	Value, Size uint64
	Kind        object.SymbolKind
}

func extentOf(symbol object.Symbol) extent { return extent{symbol.Value, symbol.Size, symbol.Kind} }

// load reads the store on first use. It takes a damaged entry for an empty one.
func (known *verdicts) load() {
	if known.byVariable != nil {
		return
	}
	known.byVariable = map[extent]verdict{}
	section := known.store.Load(verdictsName)
	if section == nil {
		return
	}
	data, err := section.Slice(0, section.Size())
	if err != nil {
		return
	}
	list := make([]verdict, len(data)/binary.Size(verdict{}))
	if _, err := binary.Decode(data, binary.LittleEndian, list); err == nil {
		for _, v := range list {
			known.byVariable[v.Variable] = v
		}
	}
}

func (known *verdicts) save() {
	if !known.changed {
		return
	}
	if data, err := binary.Append(nil, binary.LittleEndian, slices.Collect(maps.Values(known.byVariable))); err == nil {
		known.store.Save(verdictsName, data)
	}
}

// rememberedGuardOf is guardOf, with the help of earlier runs.
func (m *Module) rememberedGuardOf(v *Variable) (*object.Symbol, error) {
	if v.Entry == nil {
		return m.guardOf(v)
	}
	known, key := &m.dwarf.verdicts, extentOf(*v.Symbol)
	known.load()
	if earlier, ok := known.byVariable[key]; ok {
		if !earlier.Guarded {
			return nil, nil
		}
		for _, symbol := range slices.Concat(m.ownGuards(v), m.guardsCalled(unitGuard)) {
			if extentOf(symbol) == earlier.Guard {
				return &symbol, nil
			}
		}
	}
	guard, err := m.guardOf(v)
	// A debug file without its binary has no code, and a later run may know better.
	if err == nil && m.code != nil && m.code.CodeSize() > 0 {
		found := verdict{Variable: key, Guarded: guard != nil}
		if found.Guarded {
			found.Guard = extentOf(*guard)
		}
		known.byVariable[key], known.changed = found, true
	}
	return guard, err
}
