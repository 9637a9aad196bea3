package program

import (
	"cmp"

	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// WhileAlive returns an environment for thread-locals, in which reads fail once the thread has ended. If the
// process is never paused, the next thread can get that memory at any time.
func (p *Program) WhileAlive(env *value.Env, tid int) *value.Env {
	if !p.Target.Nonblocking {
		return env
	}
	guarded := *env
	guarded.Memory = threadMemory{env.Memory, p.Target, tid}
	return &guarded
}

type threadMemory struct {
	memory backend.Memory
	loader backend.Loader
	tid    int
}

// ReadMemory checks afterwards: a thread that still has its pointer then had it throughout.
func (t threadMemory) ReadMemory(addr uint64, buf []byte) error {
	err := t.memory.ReadMemory(addr, buf)
	_, ended := t.loader.ThreadPointer(t.tid)
	return cmp.Or(ended, err)
}
