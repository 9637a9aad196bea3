package dwarfeval_test

import (
	"fmt"

	"github.com/tlv/tlv/dwarfeval"
)

// A profiler that knows where a thread's block starts needs nothing else to find a thread-local.
func Example() {
	location := []byte{0x0e, 16, 0, 0, 0, 0, 0, 0, 0, 0x9b} // from DW_AT_location
	fmt.Println(dwarfeval.Sprint(location, dwarfeval.Format{}))

	const block = 0xffff8000
	context := dwarfeval.Context{
		TLSAddress: func(offset uint64) (uint64, error) { return block + offset, nil },
	}
	pieces, err := context.Locate(location)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%#x\n", pieces[0].Address)
	// Output:
	// DW_OP_const8u 16; DW_OP_form_tls_address
	// 0xffff8010
}

func ExampleDecode() {
	for op, err := range dwarfeval.Decode([]byte{0xa1, 0x81, 0x01, 0x9f}, dwarfeval.Format{}) {
		fmt.Println(op.Opcode, op.Operands[0], op.Start, op.End, err)
	}
	// Output:
	// DW_OP_addrx 129 0 3 <nil>
	// DW_OP_stack_value 0 3 4 <nil>
}
