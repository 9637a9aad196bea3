package printers

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

func list(o object) value.View {
	impl, ok := o.find("_M_impl")
	if !ok {
		head := o.field("__end_")
		links := circularChain(head, "__next_").linkedBack(head.offsetOf("__prev_"))
		return links.sequence(o.node("std::__list_node").payload(), o.field("__size_", "__size_alloc_").length())
	}
	head, n := impl.field("_M_node"), int64(ctype.UnknownLen)
	if size, ok := head.find("_M_size"); ok { // the old ABI has none
		n = size.length()
	}
	return circularChain(head, "_M_next").linkedBack(head.offsetOf("_M_prev")).sequence(impl.node("std::_List_node").payload(), n)
}

func forwardList(o object) value.View {
	if impl, ok := o.find("_M_impl"); ok {
		return linearChain(impl.field("_M_head"), "_M_next").sequence(impl.node("std::_Fwd_list_node").payload(), ctype.UnknownLen)
	}
	return linearChain(o.field("__before_begin_"), "__next_").sequence(o.node("std::__forward_list_node").payload(), ctype.UnknownLen)
}
