// Package soak attaches again and again to a process that churns threads, libraries and signals.
package soak
