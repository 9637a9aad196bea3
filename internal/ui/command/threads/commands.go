// Package threads holds the commands about threads, modules and the target as a whole.
package threads

import (
	"slices"

	"github.com/tlv/tlv/internal/ui/command"
)

// Commands returns its part of the table.
func Commands() []*command.Command {
	return slices.Concat(threadCommands(), targetCommands())
}
