// Package machine has one record for each architecture. Other code takes the record from the target,
// never from the host, and asks it instead of comparing architectures. All targets are little-endian.
//
// It may import base.
package machine
