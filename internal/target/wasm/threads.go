package wasm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/target/backend"
)

// Inferred is the note on a thread that was found in memory, not reported by a runtime.
const Inferred = "inferred"

// Update finds the threads of a snapshot.
func (g *Guest) Update(s Snapshot) error {
	var threads []thread
	for _, instance := range s.Instances {
		if bias, ok := instance.Globals[g.File.MemoryBase]; ok {
			g.setBias(bias)
		}
		g.checkLinker(instance)
		threads = append(threads, g.threadOf(instance))
	}
	var err error
	switch {
	case s.Memory == nil || g.File.TLS() == nil:
	case g.File.Threading == wasmfile.Cooperative:
		threads, err = g.cooperativeThreads(s.Memory, threads)
	case g.File.Threading == wasmfile.SharedMemory && s.Partial:
		threads, err = g.withRing(s.Memory, threads)
	}
	if err != nil {
		return err
	}
	if len(threads) == 0 {
		threads = []thread{g.threadOf(Instance{Thread: backend.Thread{ID: 1, Name: "main"}})}
	}
	slices.SortStableFunc(threads, func(a, b thread) int { return cmp.Compare(a.ID, b.ID) })
	g.threads = threads
	return nil
}

// staticBlock returns the address of the block that the linker sets aside.
func (g *Guest) staticBlock() (uint64, bool) {
	return g.module.Bias + uint64(g.File.StaticBlock.Value), g.hasBias && g.File.StaticBlock.Known
}

func (g *Guest) checkLinker(instance Instance) {
	initial, known := instance.Globals[g.File.InitTLSBase]
	if static, _ := g.staticBlock(); g.File.HasZeroBaseBug() || known && initial == 0 && static != 0 {
		g.options.Monitor.Warnf("%s", wasmfile.ZeroBaseBug)
	}
}

func (g *Guest) threadOf(instance Instance) thread {
	t := thread{Thread: instance.Thread, absent: instance.Absent, frames: instance.Frames}
	base, known := instance.Globals[g.File.TLSBase]
	static, hasStatic := g.staticBlock()
	switch {
	case t.absent != "":
	case g.File.TLS() == nil:
		t.absent, t.Note = fault.NotAllocated, "the module has no TLS block"
	case g.File.Threading == wasmfile.Cooperative:
		t.absent, t.Note = fault.Unsupported, "only the runtime knows the bases of cooperative threads, "+
			"and the memory holds no list of wasi-libc's threads"
	case known && base == 0:
		t.absent, t.Note = fault.NotReady, "its __tls_base is still 0"
	case known:
		t.base = base
		t.origin = fmt.Sprintf("from global %d (__tls_base) of the thread's instance, which DW_OP_WASM_location names", g.File.TLSBase)
	case hasStatic && g.File.Threading == wasmfile.Unthreaded:
		t.base, t.origin = static, "the address of the segment .tdata"
	default:
		t.absent, t.Note = fault.Unreadable, "its __tls_base is not recorded"
	}
	return t
}

// withRing adds the threads that wasi-libc's list links to the known ones. The first instance
// of a shared memory has the static block.
func (g *Guest) withRing(memory Memory, threads []thread) ([]thread, error) {
	start, ok := g.staticBlock()
	if i := slices.IndexFunc(threads, func(t thread) bool { return t.absent == "" }); i >= 0 {
		start, ok = threads[i].base, true
	}
	if !ok {
		return threads, nil
	}
	records, err := g.ringAt(memory, start)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		g.options.Monitor.Warnf("the memory holds no list of wasi-libc's threads, so other threads cannot be found")
	}
	if len(records) == 0 && len(threads) == 0 {
		main := backend.Thread{ID: 1, Name: "main", Note: Inferred}
		return []thread{{Thread: main, base: start, origin: "the static block, which the first instance gets"}}, nil
	}
	for _, t := range threads {
		records = slices.DeleteFunc(records, func(r record) bool { return t.absent == "" && r.base == t.base })
	}
	return g.appendInferred(threads, records), nil
}

// cooperativeThreads replaces the host's threads by the guest's own. The static block cannot
// start the search for their list, since it need not belong to any thread.
func (g *Guest) cooperativeThreads(memory Memory, hosts []thread) ([]thread, error) {
	g.checkLinker(Instance{})
	records, err := g.allRings(memory)
	if len(records) == 0 || err != nil {
		return hosts, err
	}
	return g.appendInferred(nil, records), nil
}

func (g *Guest) appendInferred(threads []thread, records []record) []thread {
	known := 0
	for _, t := range threads {
		known = max(known, t.ID)
	}
	slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(a.tid%mainTID, b.tid%mainTID) })
	for _, r := range records {
		if g.ids[r.base] == 0 {
			g.ids[r.base] = known + len(g.ids) + 1
		}
		t := thread{
			Thread: backend.Thread{ID: g.ids[r.base], Name: fmt.Sprintf("tid-%d", r.tid), Note: Inferred},
			base:   r.base,
			origin: fmt.Sprintf("inferred from the record at %#x in wasi-libc's list of threads; "+
				"it stands for the global that DW_OP_WASM_location names", r.address),
		}
		if r.tid == mainTID {
			t.Name = "main"
		}
		if r.base == 0 {
			t.Note += "; it keeps its thread-locals at address 0"
		}
		threads = append(threads, t)
	}
	return threads
}
