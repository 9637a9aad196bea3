// Package specific tests the thread-specific data of Debian's Boost, TBB and CPython, which only the host has.
package specific
