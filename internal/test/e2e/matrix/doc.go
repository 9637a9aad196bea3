// Package matrix tests tlv on one program with every shape of thread-local, built in many
// ways, and on the cases in which a debugger can easily print a wrong value.
package matrix
