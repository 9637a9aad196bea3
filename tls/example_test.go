package tls_test

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/tlv/tlv/tls"
)

// noMemory stands in for a process. A real one would call process_vm_readv or read a core.
type noMemory struct{}

func (noMemory) ReadMemory(uint64, []byte) error { return errors.New("no memory") }
func (noMemory) Symbol(string) (uint64, bool)    { return 0, false }

// The variables of a static program are found from its headers and the thread pointer alone.
func Example() {
	runtime, err := tls.New(noMemory{}, elf.EM_AARCH64, 0)
	if err != nil {
		panic(err)
	}
	segment := elf.ProgHeader{Type: elf.PT_TLS, Vaddr: 0x48c900, Filesz: 32, Memsz: 104, Align: 64}
	placement, err := runtime.Place(tls.Module{Segment: segment, Executable: true})
	if err != nil {
		panic(err)
	}

	const symbolValue = 8
	for _, threadPointer := range []uint64{0xffff9a3c0800, 0} {
		switch block, err := runtime.Block(threadPointer, placement); {
		case errors.Is(err, tls.ErrNotReady):
			fmt.Println(err)
		case err == nil:
			fmt.Printf("%#x\n", block.Address+symbolValue)
		}
	}
	// Output:
	// 0xffff9a3c0848
	// TLS is not ready: the thread pointer is not set yet
}
