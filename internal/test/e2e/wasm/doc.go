// Package wasm tests tlv on WebAssembly guests that run in real Node workers.
package wasm
