package debuginfo

import (
	"debug/dwarf"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Lines finds the addresses of source lines and function bodies, for breakpoints and stepping.
type Lines struct {
	file      object.File
	dwarf     *dwarfReader
	symbols   *SymbolTable
	types     *Types
	functions *Functions
}

// sourceFiles visits each unit with the paths in its line table.
func (l *Lines) sourceFiles(visit func(*die.Unit, []string) error) error {
	if ok, err := l.dwarf.open(); !ok {
		return err
	}
	defer l.dwarf.monitor.EndProgress()
	for unit, err := range l.dwarf.data.Units() {
		if err != nil {
			return err
		}
		if unit.Root.Tag == dwarf.TagTypeUnit || unit.IsPartial() {
			continue
		}
		if err := l.dwarf.monitor.Progress("reading line tables", unit.Position(), l.dwarf.data.Size()); err != nil {
			return err
		}
		files, err := unit.Files()
		if err == nil {
			err = visit(unit, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SourceFiles returns the paths of all source files, in no order.
func (l *Lines) SourceFiles() ([]string, error) {
	seen := map[string]bool{}
	err := l.sourceFiles(func(_ *die.Unit, files []string) error {
		for _, file := range files {
			seen[file] = true
		}
		return nil
	})
	return slices.Collect(maps.Keys(seen)), err
}

// LineSites returns where a line starts in each function and inlined copy that has it. For a line without code, it
// takes the next that has some. It also reports whether any source path ends in file.
func (l *Lines) LineSites(file string, line int) (sites []Site, known bool, err error) {
	nearest := map[string][]die.Row{} // by path
	err = l.sourceFiles(func(unit *die.Unit, files []string) error {
		files = slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !EndsWithPath(path, file) })
		if len(files) == 0 {
			return nil
		}
		known = true
		table, err := unit.Lines()
		if err != nil {
			return err
		}
		calls, err := inlinedCalls(unit, line)
		if err != nil {
			return err
		}
		folded, err := unit.FoldedRows()
		if err != nil {
			return err
		}
		for _, row := range slices.Concat(table.Rows, folded, calls) {
			if row.Line < line || !startsStatement(row) || !slices.Contains(files, row.File) {
				continue
			}
			if best := nearest[row.File]; best == nil || row.Line < best[0].Line {
				nearest[row.File] = []die.Row{row}
			} else if row.Line == best[0].Line {
				nearest[row.File] = append(best, row)
			}
		}
		return nil
	})
	for _, rows := range nearest {
		if err == nil {
			sites, err = l.appendFirstOfEach(sites, rows)
		}
	}
	return distinct(sites), known, err
}

// inlinedCalls returns a row for the start of each inlined call from a line on. Optimized code
// may have no row of its own for a line that is only such a call.
func inlinedCalls(unit *die.Unit, from int) (rows []die.Row, err error) {
	choose := func(shape *die.Abbrev) die.Action {
		if shape.Tag == dwarf.TagInlinedSubroutine {
			return die.Visit | die.Descend
		}
		return die.Descend
	}
	err = unit.Scan(choose, func(call *die.Entry, _ []die.Ancestor) error {
		line, _ := call.Int(dwarf.AttrCallLine)
		if int(line) < from {
			return nil
		}
		ranges, err := call.Ranges()
		if len(ranges) > 0 {
			rows = append(rows, die.Row{Address: ranges[0][0], File: call.File(dwarf.AttrCallFile), Line: int(line), IsStmt: true})
		}
		return err
	})
	return rows, err
}

// appendFirstOfEach keeps one row per function, since a line such as a loop's head has several.
func (l *Lines) appendFirstOfEach(sites []Site, rows []die.Row) ([]Site, error) {
	seen := map[die.Ref]bool{}
	for _, row := range rows {
		calls, err := l.functions.functionsAt(row.Address)
		if err != nil {
			return nil, err
		}
		site := Site{Address: row.Address, File: row.File, Line: row.Line}
		if len(calls) == 0 {
			sites = append(sites, site)
			continue
		}
		depth := depthOf(row, calls)
		if seen[calls[depth-1].Ref] {
			continue
		}
		seen[calls[depth-1].Ref], site.SkippedInlines = true, len(calls)-depth
		if ranges, _ := calls[0].Ranges(); len(ranges) > 0 && ranges[0][0] == row.Address {
			body, err := l.BodySite(row.Address)
			if err != nil {
				return nil, err
			}
			if body.Address != row.Address {
				site = body
			}
		}
		sites = append(sites, site)
	}
	return sites, nil
}

// depthOf returns the depth, among the calls at a row's address, of the function that contains the row's line.
// That need not be the innermost, since a caller's statement can start among the instructions of an inlined call.
// It is the function that starts nearest before the line, unless the line is that of a call.
func depthOf(row die.Row, calls []*die.Entry) int {
	depth, nearest := len(calls), 0
	for i, call := range calls {
		if line, _ := call.Int(dwarf.AttrCallLine); int(line) == row.Line && call.File(dwarf.AttrCallFile) == row.File && i > 0 {
			return i
		}
		if first, ok := startsBefore(call, row); ok && first >= nearest {
			depth, nearest = i+1, first
		}
	}
	return depth
}

// startsBefore returns a function's first line, and whether that is in a row's file and not after its line.
func startsBefore(function *die.Entry, row die.Row) (int, bool) {
	merged, err := function.Merged()
	if err != nil {
		return 0, false
	}
	first, _ := merged.Int(dwarf.AttrDeclLine)
	return int(first), int(first) <= row.Line && merged.DeclFile() == row.File
}

// Statement is a line that starts at some address.
type Statement struct {
	File string
	Line int
	// Depth is 1 for a line of the function itself, and 1 more for each inlined call around it.
	Depth int
}

// StatementsAt returns the statements that start exactly at pc, in order. Optimized code can
// have many. Those of inlined calls that left no code here are omitted.
func (l *Lines) StatementsAt(pc uint64) ([]Statement, error) {
	calls, err := l.functions.functionsAt(pc)
	if len(calls) == 0 {
		return nil, err
	}
	table, err := calls[0].Unit.Lines()
	if err != nil {
		return nil, err
	}
	var statements []Statement
	rows := rowsIn(table, pc, pc+1)
	for _, row := range rows {
		if !startsStatement(row) {
			continue
		}
		depth := depthOf(row, calls)
		_, inside := startsBefore(calls[depth-1], row)
		if last := rows[len(rows)-1]; inside || last.Line == row.Line && last.File == row.File {
			statements = append(statements, Statement{row.File, row.Line, depth})
		}
	}
	return statements, nil
}
