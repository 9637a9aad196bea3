package debuginfo

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/objfile/object"
)

// guardCacheName needs a new version whenever Guards.Of can give a different result for the same file.
const guardCacheName = "guards-v1"

// A guardCache keeps the results of Guards.Of between runs, because each takes a scan of a unit's code.
type guardCache struct {
	store      object.Store
	byVariable map[symbolKey]guardRecord
	changed    bool
}

// A guardRecord is stored as it is, so its fields are exported for encoding/binary.
type guardRecord struct {
	Variable, Guard symbolKey
	Guarded         bool
}

// A symbolKey identifies a symbol within its file.
type symbolKey struct {
	Value, Size uint64
	Kind        object.SymbolKind
}

func keyOf(symbol object.Symbol) symbolKey { return symbolKey{symbol.Value, symbol.Size, symbol.Kind} }

// load reads the store on first use. A damaged entry counts as empty.
func (cache *guardCache) load(store object.Store) {
	if cache.byVariable != nil {
		return
	}
	cache.store, cache.byVariable = store, map[symbolKey]guardRecord{}
	section := cache.store.Load(guardCacheName)
	if section == nil {
		return
	}
	data, err := section.Slice(0, section.Size())
	if err != nil {
		return
	}
	list := make([]guardRecord, len(data)/binary.Size(guardRecord{}))
	if _, err := binary.Decode(data, binary.LittleEndian, list); err == nil {
		for _, v := range list {
			cache.byVariable[v.Variable] = v
		}
	}
}

func (cache *guardCache) save() {
	if !cache.changed {
		return
	}
	if data, err := binary.Append(nil, binary.LittleEndian, slices.Collect(maps.Values(cache.byVariable))); err == nil {
		cache.store.Save(guardCacheName, data)
	}
}

// cachedGuardOf is guardOf, using the results of earlier runs.
func (g *Guards) cachedGuardOf(v *Variable) (*object.Symbol, error) {
	if v.Entry == nil {
		return g.guardOf(v)
	}
	cache, key := &g.cache, keyOf(*v.Symbol)
	cache.load(g.dwarf.store)
	if earlier, ok := cache.byVariable[key]; ok {
		if !earlier.Guarded {
			return nil, nil
		}
		for _, symbol := range slices.Concat(g.ownGuards(v), g.named(unitGuard)) {
			if keyOf(symbol) == earlier.Guard {
				return &symbol, nil
			}
		}
	}
	guard, err := g.guardOf(v)
	// A debug file without its binary has no code. Do not cache that: a later run may have the binary.
	if err == nil && g.code.opened != nil && g.code.opened.CodeSize() > 0 {
		found := guardRecord{Variable: key, Guarded: guard != nil}
		if found.Guarded {
			found.Guard = keyOf(*guard)
		}
		cache.byVariable[key], cache.changed = found, true
	}
	return guard, err
}
