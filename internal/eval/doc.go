// Package eval is the layer of typed values: expressions, printers for containers, and rendering.
// It knows memory and types, but nothing of threads or modules.
//
// It may import symbols, dwarf, target, objfile, machine and base.
package eval
