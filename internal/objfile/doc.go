// Package objfile is the layer of ELF and WebAssembly files: finding, reading, inflating and caching.
//
// It may import machine and base.
package objfile
