// Package dieindex finds debugging information entries by name.
//
// Each Kind has a table of its own, which is built only as far as lookups need it: a lookup
// gets its matches as the scan reaches them, and may stop early. What has been scanned is
// kept in the Store, where a later run searches it in place. In a file that is streamed, several
// kinds share a table.
package dieindex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"iter"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Kind is a category of entry.
type Kind uint8

// The kinds. Where C++ or Rust units repeat a type, an enumerator or a class's static member,
// only the first is listed.
const (
	// Variables are definitions with static storage, at any depth. They include the locals that
	// have no location, because a thread-local on aarch64 looks just the same. One with an asm
	// label is also found under that.
	Variables Kind = iota
	// Declarations are of variables and static members that have a linkage name or a constant value.
	Declarations
	// Types are typedefs, base types, and definitions of structs, classes, unions and enums.
	Types
	Enumerators
	// Functions are definitions and inlined instances whose code is in the file.
	Functions
	kindCount
)

// kinds is a set.
type kinds uint8

func (ks kinds) has(k Kind) bool { return ks>>k&1 != 0 }

// Where each scan has to inflate the file again, it serves several kinds. A name that is not
// found takes all of valueKinds, and types cost as much again.
const (
	valueKinds     kinds = 1<<Variables | 1<<Declarations | 1<<Enumerators
	valuesAndTypes       = valueKinds | 1<<Types
)

func (ks kinds) String() string {
	switch ks {
	case valueKinds:
		return "values"
	case valuesAndTypes:
		return "values+types"
	default:
		return Kind(bits.TrailingZeros8(uint8(ks))).String()
	}
}

func (k Kind) String() string {
	return [kindCount]string{"variables", "declarations", "types", "enumerators", "functions"}[k]
}

// Index is safe for concurrent use, and one lookup may start inside another.
type Index struct {
	data    *die.Data
	monitor *monitor.Monitor
	store   object.Store

	strings       func() *abridged
	scanning      atomic.Pointer[table] // the last one to start a scan
	typesExpected atomic.Bool
	suggestions   atomic.Int32

	mu     sync.Mutex
	tables map[kinds]*table
}

// Named is an entry and its DW_AT_name, with any template arguments.
type Named struct {
	Name string
	Ref  die.Ref
}

// New returns an index of data. It reads nothing yet.
func New(data *die.Data, store object.Store, mon *monitor.Monitor) *Index {
	strings := sync.OnceValue(func() *abridged { return newAbridged(data.Strings()) })
	return &Index{data: data, store: store, monitor: mon, strings: strings, tables: map[kinds]*table{}}
}

// ExpectTypes hints that types will be looked up too, so that they need no scan of their own.
func (x *Index) ExpectTypes() { x.typesExpected.Store(true) }

// tableFor returns the table that has the least left to scan for a kind.
func (x *Index) tableFor(kind Kind) *table {
	switch {
	case kind == Functions || !x.data.Streamed():
		return x.table(1 << kind)
	case kind == Types:
		return x.table(valuesAndTypes)
	}
	narrow, wide := x.table(valueKinds), x.table(valuesAndTypes)
	if lead := wide.covered() - narrow.covered(); lead > 0 || lead == 0 && x.typesExpected.Load() {
		return wide
	}
	return narrow
}

func (x *Index) table(ks kinds) *table {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.tables[ks] == nil {
		x.tables[ks] = openTable(ks, x)
	}
	return x.tables[ks]
}

// Close saves the progress made.
func (x *Index) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, t := range x.tables {
		t.close()
	}
	x.data.Save()
}

// Lookup yields the entries whose unqualified name, without template arguments, is name: one
// unit's at a time, in the order of [die.Data.Units]. An error ends the sequence. A unit that
// cannot be read is an error if nothing was found, and otherwise a warning.
func (x *Index) Lookup(kind Kind, name string) iter.Seq2[[]die.Ref, error] {
	return func(yield func([]die.Ref, error) bool) {
		err := x.search(kind, query{kind: kind, base: name}, func(matches []Named) bool { return yield(refsOf(matches), nil) })
		if err != nil {
			yield(nil, err)
		}
	}
}

func refsOf(matches []Named) []die.Ref {
	refs := make([]die.Ref, len(matches))
	for i, match := range matches {
		refs[i] = match.Ref
	}
	return refs
}

// All yields every entry of a kind, unit by unit.
func (x *Index) All(kind Kind) iter.Seq2[Named, error] {
	return func(yield func(Named, error) bool) {
		err := x.search(kind, query{kind: kind, all: true}, func(matches []Named) bool {
			for _, match := range matches {
				if !yield(match, nil) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(Named{}, err)
		}
	}
}

// search gives each unit's matches to yield, until that returns false.
func (x *Index) search(kind Kind, q query, yield func([]Named) bool) error {
	t := x.tableFor(kind)
	t.enter()
	defer t.leave()
	found := false
	for unit := uint32(0); ; {
		records, next, err := t.next(q, unit)
		if err != nil {
			return err
		}
		if next == unit {
			return x.reportFailures(t.failed(), found)
		}
		for group := range byUnit(records) {
			matches, err := x.resolve(kind, q, group)
			if err != nil && t.discardStored(group[0].unit, err) {
				next = unit
				break
			} else if err != nil {
				return err
			}
			unit, found = group[0].unit+1, found || len(matches) > 0
			if len(matches) > 0 && !yield(matches) {
				return nil
			}
		}
		unit = next
	}
}

func (x *Index) reportFailures(failures []error, found bool) error {
	switch {
	case len(failures) == 0:
	case !found:
		return failures[0]
	default:
		x.monitor.Warnf("%d units of debug information were not searched; the first: %v", len(failures), failures[0])
	}
	return nil
}

// resolve reads the entries of one unit's records, and drops those that only share a hash.
func (x *Index) resolve(kind Kind, q query, records []record) ([]Named, error) {
	if err := x.monitor.Context().Err(); err != nil {
		return nil, err
	}
	var matches []Named
	for _, r := range records {
		e, err := x.data.Entry(r.ref)
		if err != nil {
			return nil, err
		}
		name, err := e.Name()
		if err != nil {
			return nil, err
		}
		wanted := q.matches(name)
		if digestOf(name).full() != r.full {
			label, err := labelOf(e)
			if err != nil || digestOf(label).full() != r.full {
				return nil, cmp.Or(err, e.Errorf("this entry is not the one that was indexed"))
			}
			wanted = !q.all && q.matches(label)
		}
		if wanted && kind == Functions {
			ranges, err := e.Ranges()
			if err != nil {
				return nil, err
			}
			wanted = len(ranges) > 0
		}
		if wanted {
			matches = append(matches, Named{string(name), r.ref})
		}
	}
	return matches, nil
}

func interrupted(err error) bool {
	return err != nil && (fault.CodeOf(err) == fault.Interrupted || errors.Is(err, context.DeadlineExceeded))
}

// query selects all entries, or those with a base name.
type query struct {
	kind Kind
	all  bool
	base string
}

// keyOf puts the kind above the hash of a base name, so that each kind's records lie together.
func keyOf(kind Kind, base uint32) uint32 { return uint32(kind)<<29 | base>>3 }

// keys returns the lowest and the highest key that q selects.
func (q query) keys() (low, high uint32) {
	if q.all {
		return keyOf(q.kind, 0), keyOf(q.kind, math.MaxUint32)
	}
	key := keyOf(q.kind, hash([]byte(q.base)))
	return key, key
}

func (q query) matches(name []byte) bool {
	return q.all || string(baseName(name)) == q.base
}

// hash is the same in every run, and both architectures have an instruction for it.
func hash(name []byte) uint32 { return crc32.Checksum(name, crc32.MakeTable(crc32.Castagnoli)) }

// baseName strips a name's template arguments.
func baseName(name []byte) []byte {
	const operator = "operator"
	if !bytes.HasSuffix(name, []byte(">")) {
		return name
	}
	if !bytes.HasPrefix(name, []byte(operator)) {
		if i := bytes.IndexByte(name, '<'); i > 0 {
			return name[:i]
		}
		return name
	}
	// An operator's own name may hold brackets, so match them from the end.
	for i, depth := len(name)-1, 0; i > len(operator); i-- {
		switch name[i] {
		case '>':
			depth++
		case '<':
			depth--
			if depth == 0 {
				return bytes.TrimRight(name[:i], " ")
			}
		}
	}
	return name
}
