// Package memory holds the commands that follow a pointer: what an address is, who holds it, and what fills the heap.
package memory

import (
	"regexp"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/ui/command"
)

const pauseHelp = `  -pause       keep a live process paused, however long the scan takes`

// Commands returns its part of the table.
func Commands() []*command.Command {
	return []*command.Command{{
		Name: "locate", Group: command.Memory, Usage: "locate [-pause] ADDRESS",
		Summary: "Say what an address is: a thread's TLS or stack, a heap block, a symbol or a mapping",
		Details: `ADDRESS is evaluated in the selected thread, and looked for in all of them.

` + pauseHelp,
		PerThread: true, Run: runLocate, Complete: command.CompleteExpression,
	}, {
		Name: "find", Group: command.Memory,
		Usage:   "find [FLAGS] VALUE\nfind [FLAGS] LOW..HIGH\nfind [FLAGS] -string TEXT",
		Summary: "List the places in memory and registers that hold a value",
		Details: `A range includes LOW, and not HIGH. After "thread SELECTOR" it searches only those threads'
registers, stacks, TLS and arenas. TEXT may be in double quotes, with escapes.

  -range=N     match from VALUE up to VALUE + N
  -object      match any address in the heap block that VALUE points into
  -width=N     search for an aligned number of 1, 2, 4 or 8 bytes; the default is 8
  -limit=N     stop after N matches; the default is 100000
` + pauseHelp + `

  find engine->current
  find -object 0x55d0c8a012b0
  thread 4102 find -string "GET /health"`,
		PerThread: true, Run: runFind, Complete: command.CompleteExpression,
	}, {
		Name: "heap", Group: command.Memory, Usage: "heap [-sizes] [-pause]",
		Summary: "Show the used and free memory of each arena or shard, with its threads",
		Details: `Sizes include headers and rounding. A block in a thread's cache is free.

  -sizes       count the blocks of each size
` + pauseHelp,
		PerThread: true, Run: runHeap,
	}, {
		Name: "objects", Group: command.Memory, Usage: "objects [FLAGS] [REGEXP]",
		Summary: "Count the heap's live objects by class, the most bytes first",
		Details: `It counts objects that have a vtable, by their most derived class. After "thread SELECTOR" it
counts only in those threads' arenas.

  -list        give each object's address, as a cast
  -limit=N     keep only the first N rows
  -pprof FILE  write a profile for "go tool pprof"
` + pauseHelp + `

  objects -limit=10
  objects -list -limit=3 ^db::reader$`,
		PerThread: true, Run: runObjects,
	}}
}

var lateFlag = regexp.MustCompile(`\s(-(?:list|pprof|pause|object)(?:\s|$)|-(?:limit|range|width)=)`)

// checkFlagsComeFirst keeps a flag from being taken for a part of a pattern or an expression.
func checkFlagsComeFirst(args string) error {
	if match := lateFlag.FindStringSubmatch(args); match != nil {
		flag, _ := command.CutWord(match[1])
		return fault.Syntax.Errorf("write %s before the other arguments", flag)
	}
	return nil
}

// chosenThreads returns nil unless `thread SELECTOR` chose some of the threads. Choosing all is like
// choosing none, since memory that belongs to no thread would be left out.
func chosenThreads(c *command.Call) []int {
	if !c.Chosen || c.Several && len(c.Threads) == len(c.Session.Threads()) {
		return nil
	}
	ids := make([]int, len(c.Threads))
	for i, thread := range c.Threads {
		ids[i] = thread.ID
	}
	return ids
}
