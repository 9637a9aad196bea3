// Package machine has one record for each architecture. Other code takes the record from the target
// and asks it, instead of comparing architectures. All targets are little-endian.
//
// A new architecture needs its record in the list in arch.go, its decoder in disasm, and its host file in ptrace.
//
// It may import base.
package machine
