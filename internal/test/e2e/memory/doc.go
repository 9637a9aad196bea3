// Package memory tests locate, find, heap and objects on programs that report their own heaps.
package memory
