package machine

import "encoding/binary"

// Scalable describes vector registers whose length each thread chooses, as with arm64's SVE.
type Scalable struct {
	// Note is the type of their register set. StreamingNote replaces it while a thread is in streaming mode.
	Note, StreamingNote uint32
	// LengthRegister holds the length in units of LengthUnit bytes.
	LengthRegister              int
	FirstVector, FirstPredicate int
	// SignalMagic starts their record in a signal frame. ExtraMagic starts one that points to more records.
	SignalMagic, ExtraMagic uint32
}

// A length is a multiple of MinVectorLength bytes, up to MaxVectorLength.
const (
	MinVectorLength = 16
	MaxVectorLength = 256
	LengthUnit      = 8
)

// The layout of a ScalableSet.
const (
	ScalableHeaderSize  = 16
	vectorLengthAt      = 8
	scalableFlagsAt     = 12
	vectors, predicates = 32, 16
)

// ScalableSet is the kernel's NT_ARM_SVE: a header with the length, then the vectors and the predicates.
// A signal frame's record has the same layout, apart from the flags.
type ScalableSet []byte

// Length returns the bytes in a vector, or 0 if the set does not tell.
func (s ScalableSet) Length() int {
	if len(s) < ScalableHeaderSize {
		return 0
	}
	length := int(binary.LittleEndian.Uint16(s[vectorLengthAt:]))
	if length%MinVectorLength != 0 || length > MaxVectorLength {
		return 0
	}
	return length
}

// InUse reports whether the registers follow the header of a note. Otherwise only their first 16 bytes
// matter, and those are the ordinary vector registers.
func (s ScalableSet) InUse() bool { return s.Length() != 0 && s[scalableFlagsAt]&1 != 0 }

// FullSize returns the size of a note whose registers are in use. It ends with one more predicate, and the status.
func (s ScalableSet) FullSize() int {
	const alignment, statusSize = 16, 16
	return (s.predicateAt(predicates+1)+alignment-1)&^(alignment-1) + statusSize
}

func (s ScalableSet) predicateAt(n int) int {
	return ScalableHeaderSize + vectors*s.Length() + n*s.Length()/8
}

// Numbered returns the registers that a set holds, by DWARF number. It may be a bare header.
func (s ScalableSet) Numbered(a *Arch) map[int][]byte {
	length := s.Length()
	if length == 0 || a.Scalable == nil {
		return nil
	}
	known := map[int][]byte{a.Scalable.LengthRegister: binary.LittleEndian.AppendUint64(nil, uint64(length/LengthUnit))}
	if len(s) < s.predicateAt(predicates) {
		return known
	}
	for n := range vectors {
		// gcc names a scalable vector by the ordinary one that it extends.
		vector := s[ScalableHeaderSize+n*length:][:length]
		known[a.Scalable.FirstVector+n], known[a.FirstVector+n] = vector, vector
	}
	for n := range predicates {
		known[a.Scalable.FirstPredicate+n] = s[s.predicateAt(n):s.predicateAt(n+1)]
	}
	return known
}

// SetScalable keeps what matters of the register set of a note type, if that is the one in effect.
func (r *Registers) SetScalable(note uint32, set ScalableSet) {
	streaming := note == r.Arch.Scalable.StreamingNote
	switch {
	case set.InUse():
		r.Scalable, r.Streaming = set[:min(len(set), set.FullSize())], streaming
	case set.Length() != 0 && !streaming && !r.Streaming:
		r.Scalable = set[:ScalableHeaderSize:ScalableHeaderSize]
	}
}

// ScalableNotes returns the types of the notes that SetScalable takes.
func (a *Arch) ScalableNotes() []uint32 {
	if a.Scalable == nil {
		return nil
	}
	return []uint32{a.Scalable.Note, a.Scalable.StreamingNote}
}

// IsVectorLength reports whether a DWARF number is that of the register with the length of scalable vectors.
func (a *Arch) IsVectorLength(number int) bool {
	return a.Scalable != nil && number == a.Scalable.LengthRegister
}
