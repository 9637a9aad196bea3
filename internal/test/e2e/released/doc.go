// Package released tests that what tlv has released keeps working: the Go API, the names of
// commands, flags and Starlark functions, and the dumps that users have stored.
package released
