// Package running holds the commands that run the process and stop it.
package running

import (
	"slices"

	"github.com/tlv/tlv/internal/ui/command"
)

// Commands returns its part of the table.
func Commands() []*command.Command {
	return slices.Concat(breakpointCommands(), runningCommands())
}
