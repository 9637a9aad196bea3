// Package stacks holds the commands that show frames, their variables, source and code.
package stacks

import (
	"slices"

	"github.com/tlv/tlv/internal/ui/command"
)

// Commands returns its part of the table.
func Commands() []*command.Command {
	return slices.Concat(stackCommands(), disassembleCommands())
}
