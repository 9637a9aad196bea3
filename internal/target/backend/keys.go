package backend

// ThreadData answers, by reading memory, what a thread could ask the C library about itself.
type ThreadData interface {
	// Specific returns what pthread_getspecific would, without the key's destructor.
	Specific(tid int, key uint32) (Key, error)
	// Keys lists the keys for which a thread's value is not null, in order.
	Keys(tid int) ([]Key, error)
	// Self returns what pthread_self would.
	Self(tid int) (uint64, error)
	// KeysUsedBy returns the key that a function, named by its symbol, passes to pthread_getspecific.
	// It has one for each module with a copy of the function.
	KeysUsedBy(function string) ([]uint32, error)
	// Accessor returns what the function at entry would, if it only returns a thread-local or the address of one.
	// Otherwise it fails with fault.Unsupported.
	Accessor(tid int, entry uint64) (Returned, error)
}

// Key is a thread's value for a pthread key.
type Key struct {
	Number            uint32
	Value, Destructor uint64
	Note              string
}

// The notes on a Key, for when the C library's table of keys was not found.
const (
	MayBeDeleted      = "may-be-deleted"
	UnknownDestructor = "unknown-destructor"
)

// Returned is an accessor's result.
type Returned struct {
	Word  uint64 // the register that holds it
	Valid uint64 // how many of its low bytes the code has set
	// Size is how many bytes were read from a thread-local, and From is where, if that is known.
	// Size is 0 if Word is itself the address of one.
	Size, From uint64
	Float      bool
	Note       string // that of the key, if it is a key's value
}
