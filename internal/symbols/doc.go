// Package symbols is the layer that answers questions about one module: its names, which DWARF entry
// describes which symbol, line tables, unwinding, and what its code does.
//
// It may import dwarf, target, objfile, machine and base.
package symbols
