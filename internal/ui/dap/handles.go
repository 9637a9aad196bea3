package dap

import "github.com/tlv/tlv/internal/base/fault"

// maxHandles bounds each table, which in a core no run ever clears. The oldest entries are dropped.
const maxHandles = 200_000

// handles gives things numbers that the editor can refer to. A number is never used again, so
// that a stale one gives an error and not another thing's value.
type handles[T any] struct {
	last  int
	items map[int]T
}

func (h *handles[T]) add(item T) int {
	if h.items == nil {
		h.items = map[int]T{}
	}
	h.last++
	h.items[h.last] = item
	delete(h.items, h.last-maxHandles)
	return h.last
}

func (h *handles[T]) get(number int) (T, error) {
	item, ok := h.items[number]
	if !ok {
		return item, fault.NoSymbol.Errorf("the reference %d is unknown or has expired; select the frame again", number)
	}
	return item, nil
}

func (h *handles[T]) clear() { h.items = nil }
