// Package dwarf is the layer that reads DWARF: entries, the index of names, and types.
//
// It may import target, objfile, machine and base.
package dwarf
