package tls

import "slices"

const (
	// In glibc's struct pthread, the node {next, prev} of a list of threads is just before the id.
	nodeToID     = 16
	nodeToAnchor = nodeToID + idToAnchor
	// glibcLists counts the lists of living threads: those on glibc's own stacks, and the others.
	glibcLists = 2
	// maxRecords bounds what is remembered of threads that come and go.
	maxRecords = 1 << 20
)

// nodeLayout describes the part of struct pthread that a list of threads points to.
type nodeLayout struct {
	offset uint64 // from the thread pointer
	headed bool   // each list has one node that is no thread
	// These are indexes of words. The word mark points markOffset bytes past the node.
	next, previous, id, mark int
	markOffset               uint64
}

// threadList is what is known of the C library's threads. Any of it may be out of date.
type threadList struct {
	layout   *nodeLayout    // nil until one record has been recognized
	pointers map[int]uint64 // by id
	heads    []uint64       // of glibc's lists
}

// PointerOf returns a thread's pointer without its registers, so the thread may be running. id is the
// thread's id in its own PID namespace. robustList is what get_robust_list gives for it, or 0; without
// that, and with musl, the thread is found only after [Runtime.ListThreads].
//
// Each call checks that the C library's record at the pointer has that id now. An ending thread's id is
// cleared before its memory is reused, so a call after a read shows that the bytes were the thread's own.
func (r *Runtime) PointerOf(id int, robustList uint64) (tp uint64, ok bool) {
	if tp, ok := r.list.pointers[id]; ok && r.idAt(tp) == id {
		return tp, true
	}
	delete(r.list.pointers, id)
	if robustList == 0 || id <= 0 {
		return 0, false
	}
	node := robustList - idToRobustList - nodeToID
	if r.list.layout == nil {
		r.learnFromNode(node)
	}
	if r.list.layout == nil || r.idAt(node-r.list.layout.offset) != id {
		return 0, false
	}
	r.list.add(id, node-r.list.layout.offset)
	return r.list.pointers[id], true
}

// ListThreads follows the C library's lists of threads, for [Runtime.PointerOf]. It enters them at the
// threads that it knows, at the given thread pointers, and at glibc's symbols. It reports whether it
// got around every list. A list that changes meanwhile can still hide a thread.
func (r *Runtime) ListThreads(pointers ...uint64) (complete bool) {
	list := r.list
	if len(list.heads) < glibcLists {
		r.findHeads()
	}
	for _, tp := range pointers {
		if list.layout == nil {
			r.learnLayout(tp)
		}
	}
	if list.layout == nil {
		return false
	}
	pointers = slices.Clone(pointers)
	for _, tp := range list.pointers {
		pointers = append(pointers, tp)
	}
	clear(list.pointers)
	visited, closed := map[uint64]bool{}, 0
	for _, head := range list.heads {
		if _, ok := r.follow(head, visited); ok {
			closed++
		}
	}
	for _, tp := range pointers {
		node := tp + list.layout.offset
		if visited[node] {
			continue
		}
		id := r.idAt(tp)
		if id <= 0 {
			continue
		}
		// glibc moves an ended thread to a list of spare stacks, whose head must not count.
		head, ok := r.follow(node, visited)
		switch {
		case !ok || r.idAt(tp) != id:
		case !list.layout.headed:
			complete = true
		case head != 0 && len(list.heads) < glibcLists && !slices.Contains(list.heads, head):
			list.heads = append(list.heads, head)
			closed++
		}
	}
	return complete || closed == glibcLists
}

// follow goes around a ring and notes its threads. If the ring breaks, as it does where a thread
// ends, it tries the other way.
func (r *Runtime) follow(start uint64, visited map[uint64]bool) (head uint64, closed bool) {
	layout := r.list.layout
	for _, link := range []int{layout.next, layout.previous} {
		head = 0
		for node, seen := start, map[uint64]bool{}; !seen[node] && len(seen) < maxRecords; {
			seen[node], visited[node] = true, true
			words, isThread := r.readNode(node)
			if isThread {
				r.list.add(int(int32(words[layout.id])), node-layout.offset)
			} else {
				var err error
				words, err = r.words(node, 2, "a list's head")
				if err != nil || head != 0 || !layout.headed {
					break
				}
				head = node
			}
			node = words[link]
			if node == start {
				return head, true
			}
		}
	}
	return 0, false
}

func (l *threadList) add(id int, tp uint64) {
	if l.pointers == nil || len(l.pointers) >= maxRecords {
		l.pointers = map[int]uint64{}
	}
	if id > 0 {
		l.pointers[id] = tp
	}
}

// readNode takes one read, so that the id and the mark are of nearly one moment.
func (r *Runtime) readNode(node uint64) (words []uint64, isThread bool) {
	layout := r.list.layout
	words, err := r.words(node, max(layout.id, layout.mark)+1, "struct pthread")
	return words, err == nil && r.arch.SameAddress(words[layout.mark], node+layout.markOffset)
}

// idAt returns the id in the record at a thread pointer, or 0 if there is no record.
func (r *Runtime) idAt(tp uint64) int {
	words, isThread := r.readNode(tp + r.list.layout.offset)
	if !isThread {
		return 0
	}
	return int(int32(words[r.list.layout.id]))
}

// findHeads looks glibc's lists up by name, which works from version 2.34.
func (r *Runtime) findHeads() {
	g := &glibc{target: r.target}
	global, dynamic := r.Symbol("_rtld_global")
	var heads []uint64
	for _, name := range []string{"_dl_stack_user", "_dl_stack_used"} {
		head, ok := r.Symbol(name)
		if offset, described := g.fieldOffset("rtld_global_" + name); dynamic && described {
			head, ok = global+offset, true
		}
		if !ok {
			return
		}
		heads = append(heads, head)
		if first, err := r.word(head, "a list's head"); err == nil && first != head && r.list.layout == nil {
			r.learnFromNode(first)
		}
	}
	if r.list.layout != nil && r.list.layout.headed {
		r.list.heads = heads
	}
}

// learnFromNode finds the layout from what may be a node in one of glibc's lists.
func (r *Runtime) learnFromNode(node uint64) {
	anchor := node + nodeToAnchor
	if mark, err := r.word(anchor, "struct pthread"); err != nil || !r.arch.SameAddress(mark, anchor-firstKeyBlock) {
		return
	}
	if r.abi.Variant1 {
		r.learnLayout(r.endOfGlibcThread(anchor))
		return
	}
	// The structure starts at the thread pointer, and its first and third words point there.
	words := r.window(node-pageSize, pageSize)
	for i := len(words) - 3; i >= 0 && r.list.layout == nil; i-- {
		if tp := node - pageSize + uint64(i)*wordSize; words[i] == tp && words[i+2] == tp {
			r.learnLayout(tp)
		}
	}
}

// learnLayout finds the layout from what may be a thread pointer.
func (r *Runtime) learnLayout(tp uint64) {
	fresh := Runtime{target: r.target} // a false candidate must not leave its layout in r
	if _, err := fresh.Thread(tp); err != nil {
		return
	}
	switch library := fresh.library.(type) {
	case *glibc:
		r.list.layout = &nodeLayout{
			offset: uint64(library.pthread.anchor - nodeToAnchor), headed: true,
			next: 0, previous: 1, id: nodeToID / wordSize, mark: nodeToAnchor / wordSize, markOffset: nodeToAnchor - firstKeyBlock,
		}
	case *musl:
		if t, err := library.findPthread(tp); err == nil {
			r.list.layout = &nodeLayout{offset: t.addr - tp, next: t.previous + 1, previous: t.previous, id: t.id}
		}
	}
}
