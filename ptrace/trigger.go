package ptrace

// Trigger is what one debug register does: it raises SIGTRAP when the thread writes to the
// Size bytes at Addr, or with Size 0, executes the instruction there.
//
// On x86-64, Size is 1, 2, 4 or 8 and divides Addr, and the signal follows the write.
// On aarch64, the bytes lie in one aligned 8-byte word, and the signal precedes the write.
type Trigger struct {
	Addr uint64
	Size int
}

// TriggerLimits returns how many triggers a thread can have on instructions, on writes, and in all.
func (t Thread) TriggerLimits() (instructions, writes, total int, err error) {
	return host.triggerLimits(t)
}

// SetTriggers replaces all of a thread's triggers. After an error, some of them may be set.
// Triggers outlive the Tracer, and their SIGTRAP then kills the process: clear them first.
func (t Thread) SetTriggers(triggers []Trigger) error { return host.setTriggers(t, triggers) }

// FiredTriggers returns a bit for each trigger, in the order given to SetTriggers, that has
// fired since the last call. It is always 0 on aarch64, where only [Signal.Addr] tells.
func (t Thread) FiredTriggers() (uint64, error) { return host.firedTriggers(t) }
