// Package target is the layer of back ends, which supply memory, threads, modules and TLS blocks.
// Package backend is their contract; linux and wasm implement it, live and from cores or dumps.
//
// It may import objfile, machine and base.
package target
