package debuginfo

import (
	"encoding/binary"

	"github.com/tlv/tlv/internal/target/backend"
)

// ReadTemplate fills data, which must be zeroed, with the initial value of the emulated
// thread-local whose control object is at an address.
func ReadTemplate(memory backend.Memory, control uint64, data []byte) error {
	const templateField = 24
	var pointer [8]byte
	if err := memory.ReadMemory(control+templateField, pointer[:]); err != nil {
		return err
	}
	if template := binary.LittleEndian.Uint64(pointer[:]); template != 0 {
		return memory.ReadMemory(template, data)
	}
	return nil
}
