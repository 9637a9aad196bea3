package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A commonBlock is one procedure's declaration of a Fortran COMMON block. The block has one symbol, and its
// members have none.
type commonBlock struct {
	entry   *die.Entry
	symbol  *object.Symbol // nil if the file has none
	members []*variableDIE
	offsets []uint64 // of the members; nil if they are not certain
}

// commonSymbol matches the symbol of a named COMMON block.
var commonSymbol = regexp.MustCompile(`^[a-z]\w*_$`)

// commonOf returns the COMMON block that a variable is a member of, or nil.
func commonOf(variable *die.Entry) *die.Entry {
	if !isFortran(variable) {
		return nil
	}
	declaration, err := variable.Declaration()
	if err != nil {
		return nil
	}
	parent, _ := declaration.Parent() // finding the variable's scope reports the error
	if parent == nil || parent.Tag != dwarf.TagCommonDwarfBlock {
		return nil
	}
	return parent
}

func symbolOfCommon(block *die.Entry) string {
	return cmp.Or(block.LinkageName(), block.String(dwarf.AttrName))
}

func (vs *Variables) readCommon(entry *die.Entry) (*commonBlock, error) {
	block := &commonBlock{entry: entry}
	for _, symbol := range vs.file.Symbols().Named(symbolOfCommon(entry)) {
		if symbol.Kind != object.Function {
			block.symbol = &symbol
		}
	}
	members, err := variablesBelow(entry)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		d, err := parseVariable(vs.file, member)
		if err == nil {
			err = d.loadDetails(vs.types)
		}
		if err != nil {
			return nil, err
		}
		block.members = append(block.members, d)
	}
	if block.symbol != nil {
		block.offsets = block.locatedOffsets()
	}
	if block.symbol != nil && block.offsets == nil {
		block.offsets = block.declaredOffsets()
	}
	return block, nil
}

// locatedOffsets takes the offsets from DWARF, if that puts every member inside the symbol.
func (b *commonBlock) locatedOffsets() (offsets []uint64) {
	for _, d := range b.members {
		offset := d.location.value - b.symbol.Value
		located := d.location.kind == atAddress || d.location.kind == atTLSOffset
		if !located || offset > b.symbol.Size || d.size > b.symbol.Size-offset {
			return nil
		}
		offsets = append(offsets, offset)
	}
	return offsets
}

// declaredOffsets lays out a threadprivate block as the compiler does, since on aarch64 its members have no
// locations. OpenMP forbids EQUIVALENCE there, so they follow each other. The symbol's size is the check that
// none is missing.
func (b *commonBlock) declaredOffsets() (offsets []uint64) {
	packed := strings.Contains(b.entry.Unit.Producer, "-fno-align-commons")
	end, strictest := uint64(0), uint64(1)
	for _, d := range b.members {
		align := alignmentOf(d.typ, 0)
		if !d.sized || align == 0 {
			return nil
		}
		strictest = max(strictest, align)
		if !packed {
			end = roundUp(end, align)
		}
		offsets, end = append(offsets, end), end+d.size
	}
	if b.symbol.Kind == object.Data || end != b.symbol.Size && roundUp(end, strictest) != b.symbol.Size {
		return nil
	}
	return offsets
}

func roundUp(n, align uint64) uint64 { return (n + align - 1) / align * align }

// alignmentOf returns 0 if the alignment is not known.
func alignmentOf(t *ctype.Type, depth int) uint64 {
	switch t = t.Underlying(); {
	case depth > maxScopeDepth:
		return 0
	case t.Kind == ctype.Shaped && t.Shape.Data != nil:
		return 8
	case t.Kind == ctype.Shaped || t.Kind == ctype.String:
		return alignmentOf(t.Elem, depth+1)
	case t.Kind == ctype.Complex:
		return t.Size / 2
	case t.Kind != ctype.Struct:
		return t.Size
	}
	def, err := t.Definition()
	if err != nil {
		return 0
	}
	strictest := uint64(1)
	for _, field := range def.Fields {
		align := alignmentOf(field.Type, depth+1)
		if align == 0 {
			return 0
		}
		strictest = max(strictest, align)
	}
	return strictest
}

// describeCommon gives a symbol's variable a name and a type, if it is a COMMON block. Procedures may declare a
// block differently, so the type is the first declaration that reaches furthest.
func (vs *Variables) describeCommon(v *Variable) {
	if vs.dwarf.index == nil || cxxname.IsMangled(v.Symbol.Name) {
		return
	}
	var reach uint64
	for entries := range vs.dwarf.entries(dieindex.Variables, v.Symbol.Name) { // pairing has reported any error
		for _, entry := range entries {
			if entry == nil || entry.Tag != dwarf.TagCommonDwarfBlock || symbolOfCommon(entry) != v.Symbol.Name {
				continue
			}
			name := entry.String(dwarf.AttrName)
			v.Names = []Name{{Path: cxxname.Path{{Name: name}}, Linked: cxxname.Path{{Name: v.Symbol.Name}}}}
			block, err := vs.readCommon(entry)
			if err != nil || len(block.offsets) == 0 {
				continue
			}
			def, end := block.definition()
			if end > reach {
				define := func() (*ctype.Definition, error) { return def, nil }
				reach, v.Entry = end, entry
				v.Type = &ctype.Type{Kind: ctype.Struct, Name: "common /" + name + "/", Size: def.Size, Fortran: true, Define: define}
				v.Located = block.locatedOffsets() != nil
			}
			if reach == v.Size {
				return
			}
		}
	}
}

// definition returns the block as a struct, and where its last member ends.
func (b *commonBlock) definition() (def *ctype.Definition, end uint64) {
	def = &ctype.Definition{Size: b.symbol.Size}
	for i, d := range b.members {
		def.Fields = append(def.Fields, ctype.Field{Name: d.identifier, Type: d.typ, Offset: b.offsets[i]})
		end = max(end, b.offsets[i]+d.size)
	}
	return def, end
}

// commonMember returns the variable of a member of a COMMON block, named procedure::block::member.
func (vs *Variables) commonMember(entry, member *die.Entry) (*Variable, error) {
	block, err := vs.readCommon(entry)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(block.members, func(d *variableDIE) bool { return DeclarationRef(d.entry) == DeclarationRef(member) })
	if i < 0 {
		return nil, member.Errorf("a COMMON block does not list its member")
	}
	d := block.members[i]
	var v *Variable
	switch {
	case block.offsets != nil:
		v = symbolVariable(vs.file, &namedSymbol{Symbol: *block.symbol})
		v.narrow(block.offsets[i], d.size)
		v.Type, v.Entry = d.typ, d.entry
		if block.locatedOffsets() != nil {
			v.Location, v.Located = d.location.expression, true
		}
	case block.symbol == nil:
		v, err = vs.withoutSymbol(d)
		if err != nil {
			return nil, err
		}
	default:
		v = &Variable{Type: d.typ, Size: d.size, Entry: d.entry, Storage: Unavailable, Reason: fault.OptimizedOut.Errorf(
			"DWARF gives it no location, and its declaration of the COMMON block does not add up to the %d bytes of %s",
			block.symbol.Size, block.symbol.Name)}
	}
	name := d.name(d.entry)
	name.Linked = unqualified(name.Path)
	name.Path = memberPath(name.Path, entry)
	v.Names = []Name{name}
	return v, nil
}

func memberPath(declared cxxname.Path, block *die.Entry) cxxname.Path {
	return slices.Insert(slices.Clone(declared), len(declared)-1, cxxname.Part{Name: block.String(dwarf.AttrName)})
}

// narrow makes a symbol's variable stand for size bytes at an offset in it.
func (v *Variable) narrow(offset, size uint64) {
	v.InCommon, v.Size = true, size
	if v.Storage == Emulated {
		v.Storage, v.Reason = Unavailable, fault.Unsupported.Errorf("its COMMON block uses emulated TLS; print the block")
		return
	}
	v.Offset += offset
	v.Location = append(append(v.Location, operation(dwarfeval.OpConst8u, offset, 8)...), byte(dwarfeval.OpPlus))
}

// commonsNamed returns the COMMON blocks, and the members of any, that have a name. Members have no symbols, so
// a cheap search reads DWARF for them only if some thread-local looks like a block.
func (vs *Variables) commonsNamed(name string, effort Effort) ([]*Variable, error) {
	if effort != Everything && !vs.mayHaveThreadPrivateCommon() {
		return nil, nil
	}
	var variables []*Variable
	described := false
	for entries := range vs.dwarf.entries(dieindex.Variables, name) { // pairing reports any error
		for _, entry := range slices.DeleteFunc(entries, func(e *die.Entry) bool { return e == nil }) {
			var v *Variable
			var err error
			if block := commonOf(entry); block != nil {
				v, err = vs.commonMember(block, entry)
			} else if entry.Tag == dwarf.TagCommonDwarfBlock && !described {
				described = true
				v, err = vs.wholeCommon(entry)
			}
			if err != nil {
				return nil, err
			}
			if v != nil {
				variables = append(variables, v)
			}
		}
	}
	return variables, nil
}

func (vs *Variables) wholeCommon(entry *die.Entry) (*Variable, error) {
	block, err := vs.readCommon(entry)
	if err != nil || block.symbol == nil {
		return nil, err
	}
	return vs.OfSymbol(*block.symbol)
}

func (vs *Variables) mayHaveThreadPrivateCommon() bool {
	return slices.ContainsFunc(vs.file.Symbols().ThreadLocals(), func(symbol object.Symbol) bool {
		return !symbol.Local && commonSymbol.MatchString(symbol.Name)
	})
}
