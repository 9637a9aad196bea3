package printers

import (
	"fmt"
	"math"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

func variant(o object) value.View {
	if impl, ok := o.find("__impl_", "__impl"); ok {
		o = impl
	}
	stored := o.field("_M_index", "__index")
	index := stored.number()
	if valueless := uint64(math.MaxUint64) >> (64 - 8*min(stored.size(), 8)); index&valueless == valueless {
		return value.Wrapper{Empty: "valueless"}
	}
	all := alternatives(o.field("_M_u", "__data"))
	if len(all) == 0 {
		o.unknownLayout()
	}
	o.require(index < uint64(len(all)), "it has no alternative %d", index)
	if !o.ok() {
		return nil
	}
	return value.Wrapper{Held: all[index], Case: caseOf(all, int(index))}
}

// alternatives lists what a variant's storage can hold. That is a union of the first and a union of the rest.
func alternatives(rest object) []value.Value {
	var all []value.Value
	for range maxParts {
		if first, ok := rest.find("_M_first"); ok {
			all = append(all, first.field("_M_storage").as(first.argument(0).Type, 0).Value)
		} else if head, ok := rest.find("__head"); ok {
			all = append(all, head.field("__value").Value)
		} else {
			break
		}
		next, ok := rest.find("_M_rest", "__tail")
		if !ok {
			break
		}
		rest = next
	}
	return all
}

// caseOf names an alternative by its type, or by its index if the type is there twice.
func caseOf(all []value.Value, index int) value.Case {
	held := all[index].Type
	c := value.Case{Name: cxxname.Short(held.String())}
	for i, other := range all {
		if i == index {
			continue
		}
		if other.Type.String() == held.String() {
			return value.Case{Name: fmt.Sprintf("#%d", index), Ambiguous: true}
		}
		c.Ambiguous = c.Ambiguous || appearanceOf(held)&appearanceOf(other.Type) != 0
	}
	return c
}

// An appearance is a set of the forms that the text of a type's values can take.
type appearance uint8

const (
	asNumber appearance = 1 << iota
	asTruth
	asText
	asAddress
	asBrackets
	asAnything = ^appearance(0)
)

func appearanceOf(t *ctype.Type) appearance {
	switch templateOf(t) {
	case "std::basic_string", "std::basic_string_view", "std::filesystem::path", "std::__fs::filesystem::path":
		return asText
	case "std::unique_ptr", "std::shared_ptr", "std::weak_ptr":
		return asAddress
	case "std::optional", "std::variant", "std::atomic", "std::reference_wrapper", "std::chrono::duration", "std::chrono::time_point",
		"std::any", "std::function":
		return asAnything
	}
	switch kind := t.Underlying().Kind; {
	case kind == ctype.Bool:
		return asTruth
	case kind == ctype.Pointer:
		return asAddress
	case value.IsNumber(t):
		return asNumber
	default:
		return asBrackets
	}
}
