package wasmfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
)

var (
	errDiscarded = fault.OptimizedOut.Errorf("the linker discarded it")
	errSplitPIC  = fault.Unsupported.Errorf("in the split DWARF of position-independent code, " +
		"thread-locals and ordinary variables look alike; build without -gsplit-dwarf")
	errUnrelocated = fault.Unsupported.Errorf("in a position-independent module without shared memory, " +
		"the linker does not point __tls_base at the thread-locals; link with --shared-memory")
)

// discarded is the address that the linker gives to what it drops.
const discarded = math.MaxUint32

var format = dwarfeval.Format{AddressSize: 4}

// Standardize implements object.File. The compiler writes "global + operand" for thread-locals
// and for position-independent variables alike, and in several cases that sum is not the
// address. So each such term is replaced by what it means, and the rest is kept.
func (f *File) Standardize(location []byte) ([]byte, error) {
	var ops []dwarfeval.Operation
	for op, err := range dwarfeval.Decode(location, format) {
		if err != nil {
			return nil, fault.Unreadable.Errorf("its DWARF location is damaged: %w", err)
		}
		ops = append(ops, op)
	}
	var standard []byte
	for len(ops) > 0 {
		term, used, err := f.standardTerm(location, ops)
		if err != nil {
			return nil, err
		}
		standard, ops = append(standard, term...), ops[used:]
	}
	return standard, nil
}

// standardTerm rewrites the first operations, and says how many.
func (f *File) standardTerm(location []byte, ops []dwarfeval.Operation) (term []byte, used int, err error) {
	op := ops[0]
	switch op.Opcode {
	case dwarfeval.OpAddr:
		if op.Operands[0] == discarded {
			return nil, 0, errDiscarded
		}
	case dwarfeval.OpWASMLocation:
		const global, fixedGlobal = 1, 3
		if len(ops) >= 3 && ops[1].Opcode == dwarfeval.OpAddr && ops[2].Opcode == dwarfeval.OpPlus &&
			slices.Contains([]uint64{global, fixedGlobal}, op.Operands[0]) && op.Operands[1] <= None {
			term, err = f.sum(uint32(op.Operands[1]), uint32(ops[1].Operands[0]))
			return term, 3, err
		}
		fallthrough
	case dwarfeval.OpBra, dwarfeval.OpSkip:
		return nil, 0, fault.Unsupported.Errorf("its location, %s, is not a place in memory", dwarfeval.Sprint(location, format))
	}
	return location[op.Start:op.End], 1, nil
}

// sum returns the meaning of a global plus an operand.
func (f *File) sum(global, operand uint32) ([]byte, error) {
	switch {
	case operand == discarded:
		return nil, errDiscarded
	case f.split && f.hasPICCode():
		return nil, errSplitPIC
	case global == f.TLSBase && f.unrelocated():
		return nil, errUnrelocated
	case global == None || global == f.TLSBase && f.block != nil || f.split:
		// All of these stand for __tls_base: the linker writes None if there is no such
		// global, and does not correct the index in a .dwo file. Without atomics, clang 22
		// makes the variable an ordinary one, and the operand its whole address.
		if f.Threading == Unthreaded && (f.block == nil || uint64(operand) >= f.block.Size) {
			return address(operand), nil
		}
		if f.block != nil {
			return threadLocal(operand), nil
		}
	case global == f.MemoryBase:
		return address(operand), nil
	}
	return f.sumWithConstant(global, operand)
}

// sumWithConstant handles position-independent code that was linked to a fixed address, and
// the only thread of a module that has lost its names.
func (f *File) sumWithConstant(global, operand uint32) ([]byte, error) {
	base, ok := f.constant(global)
	if ok && base == 0 && !f.PIC() {
		return address(operand), nil
	}
	for _, s := range f.segments {
		if ok && f.Threading == Unthreaded && !f.PIC() && s.Address.Known && s.Address.Value == base {
			if int64(operand) >= int64(len(s.Data)) {
				base = 0
			}
			return address(base + operand), nil
		}
	}
	return nil, fault.Unsupported.Errorf("it is found from global %d, which is not known to be __tls_base or __memory_base; "+
		"use a module that keeps its name section", global)
}

// hasPICCode reports whether any ordinary variable may be found from a global.
func (f *File) hasPICCode() bool {
	return f.global("__memory_base") != None || f.global("GOT.data.internal.__memory_base") != None ||
		len(f.segmentNames) == 0 // without names it cannot be ruled out
}

func (f *File) unrelocated() bool { return f.Threading == Unthreaded && f.PIC() && f.TLSBase != None }

func address(value uint32) []byte {
	return binary.LittleEndian.AppendUint32([]byte{byte(dwarfeval.OpAddr)}, value)
}

func threadLocal(offset uint32) []byte {
	constant := binary.LittleEndian.AppendUint64([]byte{byte(dwarfeval.OpConst8u)}, uint64(offset))
	return append(constant, byte(dwarfeval.OpFormTLSAddress))
}
