package printers

import (
	"strings"

	"github.com/tlv/tlv/internal/eval/value"
)

// closure shows a lambda's captures by their names in the source, which gcc prefixes with "__".
func closure(o object) value.View {
	captures, err := o.Members()
	if err != nil || len(captures) == 0 {
		return nil
	}
	for i, capture := range captures {
		name, prefixed := strings.CutPrefix(capture.Name, "__")
		if !prefixed {
			return nil
		}
		captures[i].Name = name
	}
	return value.Record{Fields: captures}
}
