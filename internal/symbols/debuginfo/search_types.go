package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// storedTypes names the typeTree in the cache, with the version of its encoding.
const storedTypes = "type-names-1"

// FoundType is a type's qualified name, and its kind, such as "struct".
type FoundType struct{ Name, Kind string }

var typeKinds = map[dwarf.Tag]string{
	dwarf.TagStructType: "struct", dwarf.TagClassType: "class", dwarf.TagUnionType: "union",
	dwarf.TagEnumerationType: "enum", dwarf.TagTypedef: "typedef", dwarf.TagBaseType: "base",
}

// A typeTree holds types and their scopes, each after its parent. The first node is the global scope.
type typeTree []typeNode

type typeNode struct {
	parent int
	name   string
	tag    dwarf.Tag // 0 for a namespace, or a class that is only declared
}

// Types returns the types whose qualified names match. It leaves out those inside functions, and the typedefs
// inside template instances, which would be most of the list. With quick, it gives nothing rather than read a large module.
func (s *Search) Types(pattern *cxxname.Pattern, quick bool) ([]FoundType, error) {
	if s.file.DebugPath() == "" && quick {
		return nil, nil
	}
	if ok, err := s.dwarf.open(); !ok {
		return nil, err
	}
	if s.types == nil {
		s.types = s.loadTypes()
	}
	if s.types == nil && (!quick || s.isSmall()) {
		if err := s.listTypes(); err != nil {
			return nil, err
		}
	}
	var found []FoundType
	hasClue := make([]bool, len(s.types))
	for i, node := range s.types {
		hasClue[i] = hasClue[node.parent] || pattern.MayMatch(node.name)
		if node.tag == 0 || !hasClue[i] {
			continue
		}
		if err := s.dwarf.monitor.Context().Err(); err != nil {
			return nil, err
		}
		if name := s.types.qualified(i); pattern.MatchString(name) {
			found = append(found, FoundType{name, typeKinds[node.tag]})
		}
	}
	return found, nil
}

func (tree typeTree) qualified(i int) string {
	var names []string
	for ; i > 0 && len(names) < maxScopeDepth; i = tree[i].parent {
		names = append(names, tree[i].name)
	}
	slices.Reverse(names)
	return strings.Join(names, "::")
}

func (s *Search) listTypes() error {
	lister := &typeLister{tree: typeTree{{}}, known: map[typeNode]int{}, declared: map[die.Ref]int{}}
	skipped, err := s.eachUnit(lister.addFrom)
	if err != nil {
		return err
	}
	s.types = lister.tree
	if skipped != nil {
		s.dwarf.monitor.Warnf("some types of %s may be missing: %v", s.file.Path(), skipped)
		return nil
	}
	var data []byte
	for _, node := range s.types[1:] {
		for _, number := range []int{node.parent, int(node.tag), len(node.name)} {
			data = binary.AppendUvarint(data, uint64(number))
		}
		data = append(data, node.name...)
	}
	s.dwarf.store.Save(storedTypes, data)
	return nil
}

// loadTypes returns nil unless the cache has the whole tree.
func (s *Search) loadTypes() typeTree {
	stored := s.dwarf.store.Load(storedTypes)
	if stored == nil {
		return nil
	}
	data, err := stored.Slice(0, stored.Size())
	if err != nil {
		return nil
	}
	tree := typeTree{{}}
	for c := (cursor.Cursor{Data: data}); c.More(); {
		parent, tag := c.ULEB(), c.ULEB()
		name := c.Bytes(c.ULEB())
		if c.Failed() || parent >= uint64(len(tree)) {
			return nil
		}
		tree = append(tree, typeNode{int(parent), string(name), dwarf.Tag(tag)})
	}
	return tree
}

// A typeLister merges the types of all units into one tree.
type typeLister struct {
	tree     typeTree
	known    map[typeNode]int // by parent and name; a typedef may share those with a struct
	declared map[die.Ref]int  // the current unit's declarations, which later definitions refer to
}

func chooseListed(abbrev *die.Abbrev) die.Action {
	switch tag := abbrev.Tag; {
	case isUnitTag(tag):
		return die.Descend
	case tag == dwarf.TagEnumerationType:
		return die.Visit
	case typeKinds[tag] != "" || tag == dwarf.TagNamespace || tag == dwarf.TagModule:
		return die.Visit | die.Descend
	default:
		return 0
	}
}

func (l *typeLister) addFrom(unit *die.Unit) error {
	clear(l.declared)
	scopes := []int{0} // by depth
	return unit.Scan(chooseListed, func(entry *die.Entry, ancestors []die.Ancestor) error {
		scopes = scopes[:max(min(len(ancestors), len(scopes)), 1)]
		node, err := l.nodeOf(entry, scopes[len(scopes)-1])
		scopes = append(scopes, node)
		return err
	})
}

// nodeOf returns parent for an entry that adds no name.
func (l *typeLister) nodeOf(entry *die.Entry, parent int) (int, error) {
	isTypedef := entry.Tag == dwarf.TagTypedef
	if hidden, err := isTransparent(entry, entry.Unit); hidden || err != nil || isTypedef && strings.HasSuffix(l.tree[parent].name, ">") {
		return parent, err
	}
	name, err := entry.Name()
	if err != nil || len(name) == 0 {
		return parent, err
	}
	var node int
	if entry.Has(dwarf.AttrSpecification) {
		node, err = l.declarationOf(entry)
	} else {
		node = l.child(parent, name, isTypedef)
	}
	switch {
	case err != nil:
	case entry.Has(dwarf.AttrDeclaration) || entry.Has(dwarf.AttrSignature):
		l.declared[entry.Ref] = node
	case typeKinds[entry.Tag] != "":
		l.tree[node].tag = entry.Tag
	}
	return node, err
}

// declarationOf places a definition that lies outside its scope.
func (l *typeLister) declarationOf(entry *die.Entry) (int, error) {
	declaration, err := entry.Declaration()
	if err != nil {
		return 0, err
	}
	node, seen := l.declared[declaration.Ref]
	if seen {
		return node, nil
	}
	where, err := scopeOf(entry)
	for _, part := range where.path {
		node = l.child(node, []byte(part.Name+part.Args), false)
	}
	return node, err
}

func (l *typeLister) child(parent int, name []byte, isTypedef bool) int {
	var tag dwarf.Tag
	if isTypedef {
		tag = dwarf.TagTypedef
	}
	if node, ok := l.known[typeNode{parent, string(name), tag}]; ok {
		return node
	}
	node := typeNode{parent, string(name), tag}
	l.known[node], l.tree = len(l.tree), append(l.tree, node)
	return len(l.tree) - 1
}
