package tls

import (
	"encoding/binary"
)

// The parts of glibc's struct pthread that have kept their distances since 2.17. The anchor
// is the array "specific", whose first entry points to the block of keys just before it.
const (
	keysPerBlock   = 32
	keyEntrySize   = 16 // {sequence, value}; in __pthread_keys, {sequence, destructor}
	glibcKeyCount  = 1024
	firstKeyBlock  = keysPerBlock * keyEntrySize
	idToAnchor     = 576
	idToRobustList = 16

	anchorInVariant1  = 784
	anchorInVariant2  = 1296
	minSizeInVariant2 = 2304
)

// pthreadLayout places struct pthread relative to the thread pointer.
type pthreadLayout struct{ start, end, anchor int64 }

func (g *glibc) findPthread(tp uint64) error {
	if g.pthread != nil {
		return nil
	}
	start := tp
	if g.abi.Variant1 {
		start -= pageSize
	}
	words := g.window(start, pageSize)
	for n := range words {
		i := n
		if g.abi.Variant1 {
			i = len(words) - 1 - n // search away from the pointer
		}
		if addr := start + uint64(i)*wordSize; g.arch.SameAddress(words[i], addr-firstKeyBlock) {
			g.pthread = g.layoutAround(int64(addr - tp))
			return nil
		}
	}
	// Before 2.34, only libpthread fills the structure in.
	return errNoRecord("glibc", tp)
}

func (g *glibc) layoutAround(anchor int64) *pthreadLayout {
	if g.abi.Variant1 {
		return &pthreadLayout{start: anchor - anchorInVariant1, anchor: anchor}
	}
	size, ok := g.descriptor("sizeof_pthread", 0)
	if !ok {
		size = uint64(anchor) - anchorInVariant2 + minSizeInVariant2
	}
	return &pthreadLayout{end: int64(size), anchor: anchor}
}

func (g *glibc) thread(tp uint64) (Thread, error) {
	if !g.abi.Variant1 {
		if header, err := g.words(tp, 3, "the thread control block"); err != nil {
			return Thread{}, err
		} else if header[0] != tp || header[2] != tp {
			return Thread{}, errNoRecord("glibc", tp)
		}
	}
	table, err := g.dtv(tp)
	if err != nil {
		return Thread{}, err
	}
	if err := g.findPthread(tp); err != nil {
		return Thread{}, err
	}
	id, err := g.word(tp+uint64(g.pthread.anchor-idToAnchor), "struct pthread")
	return Thread{
		Library: "glibc", ID: int(int32(id)),
		Start: tp + uint64(g.pthread.start), End: tp + uint64(g.pthread.end),
		DTVStart: table.addr - glibcEntrySize, DTVEnd: table.addr + (table.highestID+1)*glibcEntrySize,
	}, err
}

// RobustListOwner returns the id in the glibc struct pthread that holds a robust list's head,
// as get_robust_list gives it. If that is not the thread's own id, the list is not glibc's.
func RobustListOwner(read func(addr uint64, buf []byte) error, head uint64) (int, error) {
	var id [4]byte
	err := read(head-idToRobustList, id[:])
	return int(binary.LittleEndian.Uint32(id[:])), err
}
