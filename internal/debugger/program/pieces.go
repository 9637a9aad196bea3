package program

import (
	"bytes"
	"errors"
	"strings"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// maxAssembled bounds an object that is put together from pieces.
const maxAssembled = 1 << 20

// Evaluate returns the value of type t that a DWARF location describes.
func Evaluate(env *value.Env, t *ctype.Type, context *dwarfeval.Context, location []byte) value.Value {
	pieces, err := context.Locate(location)
	// The user does not need to know which operation found the value to be optimized out.
	for errors.Is(errors.Unwrap(err), fault.OptimizedOut) && strings.HasPrefix(err.Error(), "DW_OP") {
		err = errors.Unwrap(err)
	}
	if errors.Is(err, dwarfeval.ErrUnavailable) {
		err = fault.OptimizedOut.Errorf("optimised out: %w", err)
	}
	if err != nil {
		return value.Unavailable(env, t, err)
	}
	if first := pieces[0]; len(pieces) == 1 && first.Kind == dwarfeval.InMemory && first.BitSize == 0 {
		return value.At(env, t, first.Address)
	}
	size, err := t.Sizeof()
	if err == nil && size > maxAssembled {
		err = fault.Unsupported.Errorf("an object in pieces may have at most %d bytes", maxAssembled)
	}
	if err != nil {
		return value.Unavailable(env, t, err)
	}
	data, missing := make([]byte, size), bytes.Repeat([]byte{0xff}, int(size))
	var at uint64
	for _, piece := range pieces {
		bits := 8*size - at
		if piece.BitSize != 0 {
			bits = min(bits, piece.BitSize)
		}
		source, err := bytesOf(piece, bits, context)
		if err != nil {
			return value.Unavailable(env, t, err)
		}
		for bit := uint64(0); bit < bits && (piece.BitOffset+bit)/8 < uint64(len(source)); bit++ {
			from, to := piece.BitOffset+bit, at+bit
			data[to/8] |= source[from/8] >> (from % 8) & 1 << (to % 8)
			missing[to/8] &^= 1 << (to % 8)
		}
		at += bits
	}
	if size > 0 && bytes.Count(missing, []byte{0xff}) == len(missing) {
		return value.Unavailable(env, t, fault.OptimizedOut.Errorf("optimised out"))
	}
	return value.FromPieces(env, t, data, missing)
}

// bytesOf returns the bytes that hold a piece, or nil if they are unavailable.
func bytesOf(piece dwarfeval.Piece, bits uint64, context *dwarfeval.Context) ([]byte, error) {
	switch {
	case piece.Kind == dwarfeval.Implicit:
		return piece.Bytes, nil
	case piece.Kind == dwarfeval.InMemory && piece.BitOffset < 8*maxAssembled:
		source := make([]byte, (piece.BitOffset+bits+7)/8)
		return source, context.Memory.ReadMemory(piece.Address, source)
	case piece.Kind == dwarfeval.InRegister && context.Register != nil:
		source, err := context.Register(piece.Register)
		if errors.Is(err, fault.OptimizedOut) || errors.Is(err, dwarfeval.ErrUnavailable) {
			return nil, nil
		}
		return source, err
	default:
		return nil, nil
	}
}

// EvaluateInitial returns what a thread-local that the compiler shrank or split starts with.
func EvaluateInitial(env *value.Env, v *Variable, block *object.TLS) value.Value {
	if block == nil || block.ImageUnknown {
		return value.Unavailable(env, v.Type, fault.MissingFile.Errorf("a debug file does not hold initial values"))
	}
	context := debuginfo.UnitContext(v.Entry.Unit)
	context.Memory = initialImage(block.Image)
	context.TLSAddress = func(offset uint64) (uint64, error) { return offset, nil }
	return Evaluate(env, v.Type, context, v.Location)
}

// An initialImage is a new TLS block at address 0.
type initialImage []byte

func (image initialImage) ReadMemory(addr uint64, buf []byte) error {
	clear(buf)
	copy(buf, image[min(addr, uint64(len(image))):])
	return nil
}
