// Package debugger is the layer that holds a session on one target: its modules, the selected
// thread and frame, stacks, run control, and the snapshot that keeps a pause short.
//
// It may import eval, symbols, dwarf, target, objfile, machine and base.
package debugger
