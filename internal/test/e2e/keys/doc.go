// Package keys tests pthread keys, accessors and values without debug information, on programs that report their own.
package keys
