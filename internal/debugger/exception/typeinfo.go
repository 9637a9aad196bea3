package exception

import (
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

const (
	maxName = 16 << 10
	// maxBases bounds a walk of base classes, which damage can make endless.
	maxBases = 1024
)

// mangledName reads the name in a std::type_info.
func (r *reader) mangledName(info uint64) string {
	addr := r.word(info+wordSize) << 1 >> 1 // libc++ may use the top bit as a flag
	if r.err != nil {
		return ""
	}
	data, more, err := value.PointerTo(r.env, r.env.CharType(), addr).CString(maxName)
	r.err = err
	name := strings.TrimPrefix(string(data), "*") // gcc's mark of a private class
	r.require(!more && name != "", "the type information at %#x is damaged", info)
	return name
}

// typeName spells a type as the rest of tlv does.
func typeName(mangled string) string {
	vtable, ok := debuginfo.VtableOf(object.Symbol{Name: "_ZTV" + mangled})
	switch {
	case !ok:
		return mangled
	case strings.ContainsAny(mangled[:1], "NSZ123456789"):
		return vtable.ClassName()
	}
	return vtable.Class
}

// bases returns the addresses of an object and its base classes, by their mangled names.
func (r *reader) bases(info, object uint64) map[string][]uint64 {
	type part struct{ info, addr uint64 }
	found := map[string][]uint64{}
	for parts, next := []part{{info, object}}, 0; next < len(parts) && r.err == nil; next++ {
		p := parts[next]
		name := r.mangledName(p.info)
		if slices.Contains(found[name], p.addr) { // a virtual base, reached again
			continue
		}
		found[name] = append(found[name], p.addr)
		// A type_info is polymorphic itself, and its class tells what follows the name.
		switch rest := p.info + 2*wordSize; r.kindOf(p.info) {
		case singleBase:
			parts = append(parts, part{r.word(rest), p.addr})
		case manyBases:
			count := r.number(rest+4, 4, false)
			r.require(uint64(len(parts))+count <= maxBases, "the class has more than %d bases", maxBases)
			for entry := rest + wordSize; count > 0 && r.err == nil; entry, count = entry+2*wordSize, count-1 {
				parts = append(parts, part{r.word(entry), r.baseAddress(p.addr, r.word(entry+wordSize))})
			}
		}
		r.require(len(parts) <= maxBases, "the class has more than %d bases", maxBases)
	}
	return found
}

const (
	singleBase = "N10__cxxabiv120__si_class_type_infoE"
	manyBases  = "N10__cxxabiv121__vmi_class_type_infoE"
)

func (r *reader) kindOf(info uint64) string {
	kind := r.word(r.word(info) - wordSize)
	name := r.mangledName(kind)
	if name == "St19__iosfail_type_info" { // libstdc++ derives this for std::ios_base::failure
		return singleBase
	}
	return name
}

// baseAddress applies a base's offset and flags. The offset of a virtual base leads to the real one, in the vtable.
func (r *reader) baseAddress(derived, offsetAndFlags uint64) uint64 {
	const virtual = 1
	offset := uint64(int64(offsetAndFlags) >> 8)
	if offsetAndFlags&virtual != 0 {
		offset = r.word(r.word(derived) + offset)
	}
	return derived + offset
}
