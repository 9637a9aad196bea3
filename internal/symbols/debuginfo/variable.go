package debuginfo

import (
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/target/backend"
)

// Storage says where a variable's bytes are.
type Storage uint8

// The kinds of storage. The first three are places in memory.
const (
	ThreadLocal Storage = iota // Offset bytes into the module's TLS block
	Emulated                   // found through the control object at the address Offset
	Static                     // at the address Offset
	Computed                   // as Location says: in pieces, or only a value
	Constant                   // nowhere, with the value Const
	Unavailable                // nowhere; Reason says why
)

// Variable is a variable with static or thread storage, or an enumerator.
type Variable struct {
	// Names has one element, unless the symbol could belong to any of several variables in the source.
	Names []Name
	// Type is nil without debug information. Size is always known.
	Type *ctype.Type
	Size uint64

	Storage Storage
	Offset  uint64
	// Location is a DWARF expression, for ThreadLocal, Static and Computed storage.
	Location []byte
	// Located means that Location is the compiler's own, and not made from the symbol.
	Located bool
	// WrongOffset is the offset in DWARF, if the symbol contradicts it.
	WrongOffset *uint64
	Const       []byte
	Reason      error

	// InCommon means that the variable is one member of the Fortran COMMON block that Symbol names.
	InCommon bool
	// Length is the hidden variable that holds the length of a Fortran string, if that is deferred.
	Length *Variable

	// Alias is set if the variable was asked for by its symbol.
	Alias string
	// Symbol and Entry may be nil, but not both.
	Symbol *object.Symbol
	Entry  *die.Entry

	// contested means that several declarations fit the symbol, even if they share one name.
	contested bool
}

// Name is a variable's name and the place of its declaration.
type Name struct {
	Path cxxname.Path
	// Linked is the path in the symbol, which has inline namespaces and no typedefs.
	Linked cxxname.Path
	// Files are the unit's source file and the declaring file, as far as they are known.
	Files []string
	// Unit and Function identify the scope, to compare with a frame's. They may be unset.
	Unit     *die.Unit
	Function die.Ref
}

// Path returns the name to show.
func (v *Variable) Path() cxxname.Path { return v.Names[0].Path }

// PerThread reports whether each thread has its own copy.
func (v *Variable) PerThread() bool {
	return v.Storage == ThreadLocal || v.Storage == Emulated || v.IsReshaped() && v.Symbol.Kind == object.ThreadLocal
}

// symbolKind returns the kind of symbol that a thread-local has, or would have.
func (v *Variable) symbolKind() object.SymbolKind {
	if v.Symbol == nil {
		return object.ThreadLocal
	}
	return v.Symbol.Kind
}

// InMemory reports whether the variable is one run of bytes in memory.
func (v *Variable) InMemory() bool { return v.Storage <= Static }

// Match says how well a query's path matches the name.
func (n Name) Match(query cxxname.Query) cxxname.Match {
	return max(query.Match(n.Path), query.Match(n.Linked))
}

func (n Name) equals(other Name) bool {
	return n.Unit == other.Unit && n.Function == other.Function && slices.Equal(n.Path, other.Path)
}

// DeclaredIn reports whether each of the places is the end of the path of one of the name's files.
func (n Name) DeclaredIn(places ...string) bool {
	for _, place := range places {
		if !slices.ContainsFunc(n.Files, func(file string) bool { return EndsWithPath(file, place) }) {
			return false
		}
	}
	return true
}

// EndsWithPath reports whether tail is the last components of a file's path.
func EndsWithPath(file, tail string) bool {
	file, tail = path.Clean(file), path.Clean(tail)
	return file == tail || strings.HasSuffix(file, "/"+tail)
}

// symbolVariable returns the variable that a symbol stands for. Its location is made from the symbol, so that
// addresses are computed the same way whether or not the compiler gave a location.
func symbolVariable(file object.File, symbol *namedSymbol) *Variable {
	v := &Variable{Symbol: &symbol.Symbol, Offset: symbol.Value, Size: symbol.Size}
	switch symbol.Kind {
	case object.ThreadLocal:
		v.Storage = ThreadLocal
		v.Location = append(operation(dwarfeval.OpConst8u, symbol.Value, 8), byte(dwarfeval.OpFormTLSAddress))
	case object.Emulated:
		v.Storage = Emulated
	default:
		v.Storage = Static
		v.Location = operation(dwarfeval.OpAddr, symbol.Value, file.Arch().PointerSize)
	}
	return v
}

// Relocated returns a variable of another module as it is stored in this one, under symbol.
func (vs *Variables) Relocated(other *Variable, symbol object.Symbol) *Variable {
	v := symbolVariable(vs.file, &namedSymbol{Symbol: symbol})
	v.Names, v.Type = other.Names, other.Type
	if other.InCommon {
		v.narrow(other.Offset-other.Symbol.Value, other.Size)
	}
	if other.Length != nil {
		v.Length = vs.lengthOf(symbol)
	}
	return v
}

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
