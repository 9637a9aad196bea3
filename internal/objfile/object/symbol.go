package object

// Symbols is a file's fullest symbol table. It lists defined symbols only, each once.
type Symbols interface {
	// ThreadLocals returns the symbols of kind ThreadLocal and Emulated.
	ThreadLocals() []Symbol
	// Named returns the symbols with exactly this name.
	Named(name string) []Symbol
	// Mentioning returns the symbols whose names contain text.
	Mentioning(text string) []Symbol
	// At returns the Function or Data symbol that covers addr.
	At(addr uint64) (Symbol, bool)
	// CodeOfGroup returns the addresses of a group's local functions and code markers.
	CodeOfGroup(group int) []uint64
	// HasLocals reports whether the table lists statics too, or only exported names.
	HasLocals() bool
}

// VariableSymbols is a shortcut that Symbols may offer.
type VariableSymbols interface {
	// VariablesMentioning is Mentioning without functions, vtables and type information.
	VariablesMentioning(text string) []Symbol
}

// SymbolKind says what a symbol's Value means.
type SymbolKind uint8

// The kinds of symbol.
const (
	Function    SymbolKind = iota // Value is an address
	Data                          // Value is an address
	ThreadLocal                   // Value is an offset into the module's TLS block; Size is never 0
	Emulated                      // Value is the address of an emulated-TLS control object
)

// Symbol is one entry of a symbol table.
type Symbol struct {
	// Name has no version suffix. For an Emulated symbol, Name and Size are those of the
	// variable: the prefix "__emutls_v." is dropped.
	Name  string
	Value uint64
	Size  uint64
	Kind  SymbolKind
	Local bool
	// Preemptible means that another module's definition may be used in its place.
	Preemptible bool
	// Indirect marks an ifunc: Value is the address of the code that chooses the function.
	Indirect bool
	// Group numbers, from 1, the named STT_FILE symbol that a local symbol follows, and
	// File is that name. Group is 0 for all other symbols.
	Group int
	File  string
}
