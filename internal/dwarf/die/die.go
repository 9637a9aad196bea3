// Package die reads DWARF's debugging information entries, with their ranges, location
// lists and line tables. It handles versions 2 to 5 in little-endian files, and follows
// references into type units, split units and the supplement that dwz makes.
//
// Nothing is read until it is asked for, and then only one unit at a time, because the
// sections may be gigabytes long and still inflating. A Data and its Units are safe for
// concurrent use; an Entry is not.
package die

import (
	"fmt"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Data is the debug information of one executable or library.
type Data struct {
	source  object.DWARF
	monitor *monitor.Monitor
	main    *file

	supplement    lazy[*file]
	dwp           lazy[*dwp]
	addresses     addressMap
	abbreviations sync.Map // abbrevKey to *abbrevTable
}

// Open prepares to read from source. It reads nothing yet.
func Open(source object.DWARF, mon *monitor.Monitor) (*Data, error) {
	d := &Data{source: source, monitor: mon}
	d.main = newFile(d, source, "", mainInfo, mainTypes)
	if d.main.info.size() == 0 {
		return nil, fault.MissingFile.Errorf("%s has no .debug_info section; build it with -g", source.Path())
	}
	d.main.info.store, d.main.types.store = source.Store(), source.Store()
	return d, nil
}

// Size returns the size of the main file's entries, as a measure for progress.
func (d *Data) Size() uint64 { return d.main.info.size() + d.main.types.size() }

// Save keeps the offsets of the units found so far, so that the next run can go
// straight to an entry.
func (d *Data) Save() {
	d.main.info.save()
	d.main.types.save()
}

// Ref names an entry in any of the files. It is the same in every run. For an entry in
// the main file's .debug_info, it is the offset.
type Ref uint64

// A Ref is the origin of a section plus an offset. Split files have many origins: each
// holds the offset of its skeleton, or its row in the package.
const (
	mainInfo       Ref = 0 << 60
	mainTypes      Ref = 1 << 60
	supplementInfo Ref = 2 << 60
	packagedTypes  Ref = 3 << 60
	originMask     Ref = 15 << 60
	splitInfo      Ref = 2 << 62
	splitTypes     Ref = 3 << 62

	splitOffsetBits = 30
	maxSplitSection = 1 << splitOffsetBits
	maxSkeleton     = 1 << 32
)

func (r Ref) String() string { return fmt.Sprintf("%#x", uint64(r)) }

// Entry returns the entry that ref names.
func (d *Data) Entry(ref Ref) (*Entry, error) {
	units, err := d.unitsFor(ref)
	if err != nil {
		return nil, err
	}
	return allocate(units.entryAt(uint64(ref - units.origin)))
}

func (d *Data) unitsFor(ref Ref) (*unitSection, error) {
	owner := uint64(ref>>splitOffsetBits) % maxSkeleton
	switch origin := ref & originMask; {
	case origin == mainInfo:
		return d.main.info, nil
	case origin == mainTypes:
		return d.main.types, nil
	case origin == supplementInfo:
		return d.supplementUnits()
	case origin == packagedTypes:
		return d.packagedTypeUnits(uint64(ref-packagedTypes) >> splitOffsetBits)
	case ref < splitInfo:
		return nil, fault.Unreadable.Errorf("%v names no entry of %s", ref, d.source.Path())
	}
	unit, err := d.compileUnitAt(owner)
	switch {
	case err != nil:
		return nil, err
	case unit.skeleton == nil:
		return nil, unit.errorf(0, "this unit has no split part")
	case ref >= splitTypes:
		return unit.file.types, nil
	}
	return unit.file.info, nil
}

// compileUnitAt returns the main file's unit that starts at offset, or its split part.
func (d *Data) compileUnitAt(offset uint64) (*Unit, error) {
	unit, err := d.main.info.unitAt(offset)
	if err != nil {
		return nil, err
	}
	return unit.resolveSplit()
}

func (d *Data) supplementFile() (*file, error) {
	return d.supplement.get(func() (*file, error) {
		source, err := d.source.Supplement()
		if err != nil {
			return nil, err
		}
		if source == nil {
			return nil, fault.MissingFile.Errorf("%s refers to a supplementary file, but names none", d.source.Path())
		}
		return newFile(d, source, "", supplementInfo, supplementInfo), nil
	})
}

func (d *Data) supplementUnits() (*unitSection, error) {
	supplement, err := d.supplementFile()
	if err != nil {
		return nil, err
	}
	return supplement.info, nil
}

// lazy holds a result that is computed once. It forgets an interruption.
type lazy[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(compute func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.value, l.err = compute()
		l.done = !interrupted(l.err)
	}
	return l.value, l.err
}

func interrupted(err error) bool { return err != nil && fault.CodeOf(err) == fault.Interrupted }
