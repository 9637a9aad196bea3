// Package triage holds the commands that tell why a program died, and what its threads are throwing.
package triage

import "github.com/tlv/tlv/internal/ui/command"

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	return []*command.Command{{
		Name: "crash", Group: command.Stack, Usage: "crash", Summary: "Say why the program died",
		Details: `It shows the thread, its signal with the faulting address or the sender, the first frame of the
program's own code, the message of a failed assertion or heap check, and the C++ exception.
It works in a core, and in a process that a fatal signal has stopped.`,
		NoArgs: true, Run: runCrash,
	}, {
		Name: "exception", Group: command.Stack, Usage: "exception", Summary: "Show the C++ exception that each thread is throwing or handling",
		Details:   `It looks at all threads unless "thread" chooses some.`,
		PerThread: true, AllThreads: true, NoArgs: true, Run: runException,
	}}
}
