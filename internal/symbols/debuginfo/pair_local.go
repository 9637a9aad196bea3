package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dietype"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// compareLocalNames compares a static in a C++ function, which seldom has a linkage name.
func (m *matcher) compareLocalNames(d *variableDIE, symbol *namedSymbol) (evidence, error) {
	if prefix := d.localPrefix(); prefix != "" {
		if strings.HasPrefix(cxxname.WithoutActor(symbol.Name), prefix) {
			return sameLinkage, nil
		}
		// A constructor has several mangled names, and its statics use any one of them.
		expected := cxxname.ParseSymbol(d.expectedSymbol())
		if expected.Path.Full() == symbol.path.Full() && expected.Functions.Full() == symbol.functions.Full() {
			return sameSignature, nil
		}
		return noEvidence, nil
	}
	if d.anonymousFunction() || !d.path.Within(symbol.path) {
		return shapeEvidence(d.anonymousFunction()), nil
	}
	// Only the symbol says whose initializer, default argument or coroutine has a lambda.
	inLambda := d.functions[0].String(dwarf.AttrName) == "operator()" && d.functions[0].Flag(dwarf.AttrArtificial)
	outer := len(symbol.functions) - len(d.functions)
	if outer < 0 || !inLambda && (outer > 0 || (cxxname.Query{Path: d.path}).Match(symbol.path) != cxxname.Exact) {
		return sameShape, nil
	}
	for i, function := range d.functions {
		if same, err := m.hasSignature(function, symbol.functions[outer+i]); err != nil || !same {
			return sameShape, err
		}
	}
	return sameSignature, nil
}

// hasSignature compares a function that gcc gave no linkage name with a part of a symbol.
func (m *matcher) hasSignature(function *die.Entry, linked cxxname.Part) (bool, error) {
	part := cxxname.NewPart(function.String(dwarf.AttrName))
	if part.Name != linked.Name || part.Args != linked.Args {
		return false, nil
	}
	if linked.Params == "" || coroutineOf(function) != "" { // main, or extern "C"
		return true, nil
	}
	parameters, err := m.types.parameters(function)
	return parameters == linked.Params, err
}

// parameters spells a function's parameter list and qualifiers as a demangler would.
func (ts *Types) parameters(function *die.Entry) (string, error) {
	declared, err := variablesBelow(function)
	if err != nil {
		return "", err
	}
	var spelled []string
	qualifiers := ""
	for i, entry := range declared {
		entry, err := entry.Merged()
		if err != nil {
			return "", err
		}
		if entry.Tag != dwarf.TagFormalParameter {
			continue
		}
		t, err := dietype.OrOpaque(ts.Of(entry))
		switch {
		case err != nil:
			return "", err
		case !entry.Flag(dwarf.AttrArtificial):
			spelled = append(spelled, t.Underlying().WithoutAliases().String())
		case i == 0 && t.Underlying().Kind == ctype.Pointer && isConst(t.Underlying().Elem):
			qualifiers = " const"
		}
	}
	for child, err := range function.Children() {
		if err != nil {
			return "", err
		}
		if child.Tag == dwarf.TagUnspecifiedParameters && !slices.Contains(spelled, "...") {
			spelled = append(spelled, "...")
		}
	}
	if function.Flag(dwarf.AttrReference) {
		qualifiers += " &"
	} else if function.Flag(dwarf.AttrRvalueReference) {
		qualifiers += " &&"
	}
	return cxxname.Canonical("("+strings.Join(spelled, ", ")+")") + qualifiers, nil
}

// coroutineOf returns the symbol of the coroutine whose body gcc moved to a function, or "". That function's one
// parameter points to the frame.
func coroutineOf(function *die.Entry) string {
	if !function.Flag(dwarf.AttrArtificial) {
		return ""
	}
	for entry, err := range function.Children() {
		if err != nil || entry.Tag != dwarf.TagFormalParameter {
			continue
		}
		entry, err = entry.Merged()
		for range 2 { // to the pointer, and on to the frame
			if err == nil && entry != nil {
				entry, err = entry.Follow(dwarf.AttrType)
			}
		}
		if err == nil && entry != nil {
			if symbol, ok := cxxname.CoroutineOf(entry.String(dwarf.AttrName)); ok {
				return symbol
			}
		}
		break
	}
	return ""
}

// resolveByOrder pairs the statics that share a name in one function, or in its lambdas. Compilers number their
// symbols in the order of the source, which settles it if none was optimized out.
func (p *pairing) resolveByOrder() {
	type sibling struct {
		*symbolMatches
		numbers []int
	}
	families := map[string][]sibling{}
	for _, s := range p.symbols {
		if len(s.candidates) > 1 && s.symbol.inFunction() && isNumberedInOrder(s.symbol) {
			family, numbers := cxxname.Sibling(s.symbol.Name)
			key := family + " " + s.candidates[0].identity
			families[key] = append(families[key], sibling{s, numbers})
		}
	}
	for _, family := range families {
		slices.SortFunc(family, func(a, b sibling) int { return slices.Compare(a.numbers, b.numbers) })
		ordered := slices.SortedFunc(slices.Values(family[0].candidates), comparePositions)
		settled := len(ordered) == len(family)
		for i := 1; settled && i < len(family); i++ {
			settled = sameCandidates(family[i].symbolMatches, family[0].symbolMatches) &&
				!slices.Equal(family[i].numbers, family[i-1].numbers) && comparePositions(ordered[i-1], ordered[i]) < 0 &&
				ordered[i].unit == ordered[0].unit && ordered[i].entry.DeclFile() == ordered[0].entry.DeclFile()
		}
		for i := 0; settled && i < len(family); i++ {
			family[i].keep(func(c candidate) bool { return c.identity == ordered[i].identity })
		}
	}
}

// isNumberedInOrder is false where link-time optimization may have added a number.
func isNumberedInOrder(symbol *namedSymbol) bool {
	return symbol.mangled && !symbol.renamed() || !symbol.mangled && hasSourceFile(symbol.Symbol)
}

func sameCandidates(a, b *symbolMatches) bool {
	return slices.EqualFunc(a.candidates, b.candidates, func(x, y candidate) bool { return x.identity == y.identity })
}

func comparePositions(a, b candidate) int {
	compare := func(attribute dwarf.Attr) int {
		x, _ := a.entry.Uint(attribute)
		y, _ := b.entry.Uint(attribute)
		return cmp.Compare(x, y)
	}
	return cmp.Or(compare(dwarf.AttrDeclLine), compare(dwarf.AttrDeclColumn))
}
