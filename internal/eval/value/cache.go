package value

import "github.com/tlv/tlv/internal/target/backend"

const (
	blockSize = 4096 // divides every page size
	maxBlocks = 4096
)

// Cached returns v in an Env that reads memory in blocks and remembers them. It suits one
// walk over a value, and must be dropped before the target changes.
func (v Value) Cached() Value {
	env := *v.env
	env.Memory = &blockCache{memory: env.Memory, blocks: map[uint64][]byte{}}
	env.Writer = nil
	return v.In(&env)
}

type blockCache struct {
	memory backend.Memory
	blocks map[uint64][]byte // nil for a block that cannot be read whole
}

func (c *blockCache) ReadMemory(addr uint64, buf []byte) error {
	if len(buf) > blockSize {
		return c.memory.ReadMemory(addr, buf)
	}
	for done := 0; done < len(buf); {
		next := addr + uint64(done)
		block := c.block(next - next%blockSize)
		if block == nil {
			return c.memory.ReadMemory(addr, buf)
		}
		done += copy(buf[done:], block[next%blockSize:])
	}
	return nil
}

func (c *blockCache) block(start uint64) []byte {
	block, known := c.blocks[start]
	if !known {
		if len(c.blocks) == maxBlocks {
			clear(c.blocks)
		}
		block = make([]byte, blockSize)
		if c.memory.ReadMemory(start, block) != nil {
			block = nil
		}
		c.blocks[start] = block
	}
	return block
}
