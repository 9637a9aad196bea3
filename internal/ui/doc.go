// Package ui is the layer that users meet: the command line, the prompt, editors and scripts, the
// commands that they share, and the views of results as text and JSON.
//
// It may import debugger, eval, symbols, dwarf, target, objfile, machine and base.
package ui
