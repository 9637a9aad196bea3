package debuginfo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/cxxname"
)

// unitGuard is the flag that covers all of a unit's thread-locals that have none of their own.
const unitGuard = "__tls_guard"

// Guard returns the thread-local whose first byte becomes 1 when a thread runs v's dynamic
// initialiser. It returns nil if v is valid from its initial image.
func (m *Module) Guard(v *Variable) (*Variable, error) {
	if v.Symbol == nil || m.hasInitialBytes(v) {
		return nil, nil
	}
	stem, _ := cxxname.Stem(v.Symbol.Name)
	name := fmt.Sprintf("_ZGV%d%s", len(stem), stem)
	if encoding, mangled := strings.CutPrefix(stem, "_Z"); mangled {
		name = "_ZGV" + encoding
	}
	for _, symbol := range m.File.Symbols().ThreadLocals() {
		if guardStem, _ := cxxname.Stem(symbol.Name); guardStem == name && symbol.Group == v.Symbol.Group {
			guard := m.storedAs(&namedSymbol{Symbol: symbol})
			guard.Names = []Name{{Path: cxxname.Path{{Name: symbol.Name}}}}
			return guard, nil
		}
	}
	return nil, nil
}

// hasInitialBytes reports whether the compiler worked out a value other than zero for v.
func (m *Module) hasInitialBytes(v *Variable) bool {
	block := m.File.TLS()
	if v.Storage != ThreadLocal || block == nil || v.Offset >= uint64(len(block.Image)) {
		return false
	}
	image := block.Image[v.Offset:]
	return slices.ContainsFunc(image[:min(v.Size, uint64(len(image)))], func(b byte) bool { return b != 0 })
}
