// Package harm tests that the built tlv leaves a process as it was: its memory, code and signals.
package harm
