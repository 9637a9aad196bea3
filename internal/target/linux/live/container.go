package live

import "github.com/tlv/tlv/internal/target/linux/live/procfs"

// containerIDs remembers the ids that threads have in their own PID namespace, so that a pause need not read them.
type containerIDs struct {
	outside bool // the process shares tlv's namespace, which cannot change
	ids     map[int]int
}

// learn returns 0 for a thread in tlv's own namespace.
func (c *containerIDs) learn(tid int) int {
	if c.outside {
		return 0
	}
	status, err := procfs.ReadStatus(tid)
	c.outside = err == nil && status.Process != 0 && !status.Nested
	if !status.Nested {
		delete(c.ids, tid)
		return 0
	}
	if c.ids == nil {
		c.ids = map[int]int{}
	}
	c.ids[tid] = status.InnerID
	return status.InnerID
}
