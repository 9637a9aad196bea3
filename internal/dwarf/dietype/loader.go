// Package dietype turns DWARF's type entries into the types of package ctype.
package dietype

import (
	"debug/dwarf"
	"sync"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// Limits on one type, not counting its members. Real ones stay in the tens and the hundreds.
const (
	maxNesting   = 500     // pointers, aliases, qualifiers and scopes within one another
	maxTypeCount = 1 << 16 // types that its full name mentions
)

// Loader makes each entry's type once. It is safe for concurrent use.
type Loader struct {
	complete func(name string, declared *die.Entry) (*ctype.Type, error)
	void     *ctype.Type

	types  sync.Map // die.Ref to loaded
	scopes sync.Map // die.Ref to a qualified name
}

// loaded is a type and the number of types that its full name mentions.
type loaded struct {
	*ctype.Type
	typeCount int
}

// New returns a Loader for the entries of a Data. When the body of a type that is only declared
// is needed, the Loader asks complete, with the qualified name, for the type that defines it.
func New(_ *die.Data, complete func(name string, declared *die.Entry) (*ctype.Type, error)) *Loader {
	return &Loader{complete: complete, void: &ctype.Type{Kind: ctype.Void, Name: "void"}}
}

// TypeOf returns the type that e's DW_AT_type names, or void if it has none. Pass a merged
// entry for an inherited attribute to count.
func (l *Loader) TypeOf(e *die.Entry) (*ctype.Type, error) {
	r, err := l.start(e)
	if err != nil {
		return nil, err
	}
	t, err := r.follow(e, dwarf.AttrType)
	return t.Type, err
}

// Type returns the type that e describes.
func (l *Loader) Type(e *die.Entry) (*ctype.Type, error) {
	r, err := l.start(e)
	if err != nil {
		return nil, err
	}
	t, err := r.load(e)
	return t.Type, err
}

// reader is a Loader at some depth within one type.
type reader struct {
	*Loader
	depth    int
	language die.Language
	// bounds, if set, reads the bounds of one frame. The types made with it are not remembered.
	bounds BoundReader
}

// start finds the language, which one of dwz's partial units takes from those that import it.
func (l *Loader) start(e *die.Entry) (reader, error) {
	if e.Unit.IsPartial() && e.Unit.Language == 0 {
		for importer, err := range e.Unit.Importers() {
			if err != nil {
				return reader{}, err
			}
			return reader{Loader: l, language: importer.Language}, nil
		}
	}
	return reader{Loader: l, language: e.Unit.Language}, nil
}

func (r reader) enter(e *die.Entry) (reader, error) {
	r.depth++
	if r.depth > maxNesting {
		return r, e.Errorf("this type is made from itself, or is nested more than %d deep", maxNesting)
	}
	if e.Unit.Language != 0 {
		r.language = e.Unit.Language
	}
	return r, nil
}

func (r reader) follow(e *die.Entry, attr dwarf.Attr) (loaded, error) {
	target, err := e.Follow(attr)
	if target == nil || err != nil {
		return loaded{r.void, 1}, err
	}
	return r.load(target)
}

func (r reader) load(e *die.Entry) (loaded, error) {
	if known, ok := r.types.Load(e.Ref); ok && (r.bounds == nil || !known.(loaded).HasOpenBounds()) {
		return known.(loaded), nil
	}
	r, err := r.enter(e)
	if err != nil {
		return loaded{}, err
	}
	t, err := r.build(e)
	if err != nil {
		return loaded{}, err
	}
	if t.typeCount > maxTypeCount {
		return loaded{}, e.Errorf("this type is made of more than %d others", maxTypeCount)
	}
	if r.bounds != nil {
		return t, nil
	}
	known, _ := r.types.LoadOrStore(e.Ref, t)
	return known.(loaded), nil
}

func (r reader) build(e *die.Entry) (loaded, error) {
	if e.Has(dwarf.AttrSignature) {
		return r.follow(e, dwarf.AttrSignature)
	}
	if e.Has(dwarf.AttrAbstractOrigin) && !e.Has(dwarf.AttrType) {
		return r.follow(e, dwarf.AttrAbstractOrigin)
	}
	switch e.Tag {
	case dwarf.TagBaseType, dwarf.TagUnspecifiedType:
		t, err := r.base(e)
		return loaded{t, 1}, err
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
		t, err := r.composite(e)
		return loaded{t, 1}, err
	default:
		return r.derived(e)
	}
}
