package printers

import (
	"encoding/binary"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// Boost keeps a thread_data_base for each thread under one key. Its map tss_data takes the address of each
// thread_specific_ptr to that thread's pointer. Programs seldom have debug information for these types.
const (
	boostThreadData = "_ZN5boost6detail23get_current_thread_dataEv"
	// The map lies in this range, after mutexes whose sizes differ between platforms.
	boostMapFrom, boostMapTo = 128, 320
	// The words of a node of the map. Its header has the first three links, and the root for a parent.
	nodeParent, nodeLeft, nodeRight, nodeKey, nodeValue = 1, 2, 3, 4, 7
	maxTreeDepth                                        = 128
)

// word reads the pointer that is a number of words past an address.
func (o object) word(address, index uint64) uint64 {
	size := o.Env().SizeType()
	return o.at(size, address+index*size.Size).number()
}

// answer returns a number, and records the error that came with it.
func (o object) answer(n uint64, err error) uint64 {
	if err != nil {
		o.fail(err)
	}
	return n
}

// threadSpecificPointer presents boost::thread_specific_ptr as the pointer of the thread at hand.
func threadSpecificPointer(o object) value.View {
	thread, element, address := o.Env().Thread, o.argument(0).Type, o.address()
	if thread == nil || !o.ok() {
		return nil
	}
	keys, err := thread.KeysUsedBy(boostThreadData)
	if err != nil {
		return value.Damaged{Err: err}
	}
	var pointer uint64
	for _, key := range keys {
		data := o.answer(thread.Specific(key))
		// Until Boost creates its key, that reads as 0, which may be another's. Its own data points to itself.
		if self, _ := o.link(data + 8); data == 0 || key == 0 && self != data {
			continue
		}
		if pointer = boostSpecific(o, data, address); pointer != 0 {
			break
		}
	}
	return value.SmartPointer{Pointer: value.PointerTo(o.Env(), element, pointer)}
}

func boostSpecific(o object, data, owner uint64) uint64 {
	node := boostRoot(o, data)
	for depth := 0; node != 0 && o.ok(); depth++ {
		o.require(depth < maxTreeDepth, "the links of the thread's map form a loop")
		switch key := o.word(node, nodeKey); {
		case key == owner:
			return o.word(node, nodeValue)
		case key > owner:
			node = o.word(node, nodeLeft)
		default:
			node = o.word(node, nodeRight)
		}
	}
	return 0
}

// boostRoot finds the map by its header, to which the root points back, or which points to itself if there is none.
func boostRoot(o object, data uint64) uint64 {
	for header := data + boostMapFrom; header < data+boostMapTo && o.ok(); header += 8 {
		root := o.word(header, nodeParent)
		if root == 0 && o.word(header, nodeLeft) == header && o.word(header, nodeRight) == header {
			return 0
		}
		if parent, err := o.link(root + 8*nodeParent); err == nil && root != 0 && parent == header {
			return root
		}
	}
	o.fail(fault.Unsupported.Errorf("Boost's data for this thread, at %#x, holds no map of libstdc++'s; `print -raw` shows the fields", data))
	return 0
}

// enumerableThreadSpecific presents TBB's enumerable_thread_specific as the element of the thread at hand.
func enumerableThreadSpecific(o object) value.View {
	const lastByThread = 1 // of the kinds of key; the next goes by task
	thread, element := o.Env().Thread, o.argument(0).Type
	root := o.field("my_root").as(o.Env().SizeType(), 0).number()
	if thread == nil || !o.ok() || o.argument(2).Value > lastByThread {
		return nil
	}
	var address uint64
	// Without a table it has no elements, and may have no key yet.
	if key, ok := o.find("my_key"); ok && root != 0 {
		address = o.answer(thread.Specific(uint32(key.number())))
	}
	if address == 0 {
		address = tbbElement(o, root, o.answer(thread.Self()))
	}
	if address == 0 {
		return value.Damaged{Err: fault.NotAllocated.Errorf("this thread has no element in the enumerable_thread_specific")}
	}
	return value.Wrapper{Held: o.at(element, address).Value, OneOfMany: true}
}

// tbbElement searches a list of hash tables, each smaller than the one before: {next, log of the size, {thread, element}...}.
// It reads every slot, since the hash is the C++ library's.
func tbbElement(o object, table, self uint64) uint64 {
	const slotSize = 16
	for limit := uint64(22); table != 0 && o.ok(); table = o.word(table, 0) {
		logSize := o.word(table, 1)
		if o.require(logSize < limit, "a table claims 2^%d slots", logSize); !o.ok() {
			break
		}
		limit = logSize
		slots, err := o.at(ctype.ArrayOf(o.Env().CharType(), slotSize<<logSize), table+slotSize).Bytes()
		if err != nil {
			o.fail(err)
			break
		}
		for ; len(slots) > 0; slots = slots[slotSize:] {
			if element := binary.LittleEndian.Uint64(slots[8:]); element != 0 && o.same(binary.LittleEndian.Uint64(slots), self) {
				return element
			}
		}
	}
	return 0
}
