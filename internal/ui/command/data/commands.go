// Package data holds the commands that show and change variables, types and memory.
package data

import (
	"slices"

	"github.com/tlv/tlv/internal/ui/command"
)

// Commands returns its part of the table.
func Commands() []*command.Command {
	return slices.Concat(printCommands(), aggregateCommands(), typeCommands(), examineCommands())
}
