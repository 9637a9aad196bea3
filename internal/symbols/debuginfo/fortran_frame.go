package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Associated returns the qualified name of the variable that a Fortran procedure knows as name, through a USE
// statement or from its host. An OpenMP region has a host too. It returns nil if DWARF shows none.
func (c Call) Associated(name string) (cxxname.Path, error) {
	for _, block := range slices.Backward(c.Scopes) {
		if !isFortran(block) {
			break
		}
		scope, err := block.Declaration()
		for depth := 0; scope != nil && scope.Tag != dwarf.TagCompileUnit && depth < maxScopeDepth; depth++ {
			if variable, err := knownIn(scope, name); variable != nil || err != nil {
				return pathOf(variable, err)
			}
			scope, err = scope.Parent()
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func pathOf(variable *die.Entry, err error) (cxxname.Path, error) {
	if err != nil {
		return nil, err
	}
	where, err := scopeOf(variable)
	if block := commonOf(variable); block != nil && err == nil {
		return memberPath(where.path, block), nil
	}
	return where.path, err
}

// knownIn returns the variable that a scope declares or imports under a name, or nil.
func knownIn(scope *die.Entry, name string) (*die.Entry, error) {
	variable, err := declaredAs(scope, name)
	if variable != nil || err != nil {
		return variable, err
	}
	for child, err := range scope.Children() {
		switch {
		case err != nil:
		case child.Tag == dwarf.TagImportedDeclaration:
			variable, err = importedAs(child, name)
		case child.Tag == dwarf.TagImportedModule && scope.Tag != child.Tag:
			variable, err = importedWith(child, name)
		}
		if variable != nil || err != nil {
			return variable, err
		}
	}
	return nil, nil
}

func declaredAs(scope *die.Entry, name string) (*die.Entry, error) {
	variables, err := variablesBelow(scope)
	if i := slices.IndexFunc(variables, func(v *die.Entry) bool { return v.String(dwarf.AttrName) == name }); i >= 0 {
		return variables[i], nil
	}
	return nil, err
}

// importedAs looks at one name after ONLY, or at one rename.
func importedAs(item *die.Entry, name string) (*die.Entry, error) {
	variable, err := item.Follow(dwarf.AttrImport)
	if variable == nil || variable.Tag != dwarf.TagVariable {
		return nil, err
	}
	if !item.Has(dwarf.AttrName) {
		item = variable
	}
	if item.String(dwarf.AttrName) != name {
		return nil, nil
	}
	return variable, nil
}

// importedWith looks among the renames of a USE statement without ONLY, and then in its module, if the unit has that.
func importedWith(use *die.Entry, name string) (*die.Entry, error) {
	if variable, err := knownIn(use, name); variable != nil || err != nil {
		return variable, err
	}
	module, err := use.Follow(dwarf.AttrImport)
	if module == nil {
		return nil, err
	}
	variable, err := declaredAs(module, name)
	for rename, renameErr := range use.Children() {
		if renameErr != nil || variable == nil {
			break
		}
		if renamed, _ := rename.Follow(dwarf.AttrImport); renamed != nil && renamed.Ref == variable.Ref {
			return nil, nil // it is known only by its new name
		}
	}
	return variable, err
}

// BeforeFirstStatement reports whether a Fortran procedure is still computing the bounds of its arrays, and marking
// its allocatables as empty. That code follows the prologue, and has the lines of declarations and of END.
func BeforeFirstStatement(procedure *die.Entry, pc uint64) (bool, error) {
	ranges, err := procedure.Ranges()
	if len(ranges) == 0 || !covers(ranges[:1], pc) || procedure.Flag(dwarf.AttrArtificial) {
		return false, err
	}
	lines, err := procedure.Unit.Lines()
	if err != nil {
		return false, err
	}
	rows := rowsIn(lines, ranges[0][0], ranges[0][1])
	if len(rows) == 0 {
		return false, nil
	}
	file, declared, end := rows[0].File, rows[0].Line, 0
	for _, row := range rows {
		if row.File == file && !row.EndSequence {
			end = max(end, row.Line)
		}
	}
	variables, err := declaredIn(procedure)
	for _, variable := range variables {
		// An implicitly typed scalar has the line of its first use.
		t, _ := variable.Follow(dwarf.AttrType)
		line, _ := variable.Uint(dwarf.AttrDeclLine)
		if t != nil && t.Tag != dwarf.TagBaseType && !variable.Flag(dwarf.AttrArtificial) && variable.DeclFile() == file {
			declared = max(declared, int(line))
		}
	}
	return !slices.ContainsFunc(rows, func(row die.Row) bool {
		return row.Address <= pc && row.File == file && declared < row.Line && row.Line < end
	}), err
}
