// Package storage holds the commands about thread-local storage itself.
package storage

import (
	"slices"

	"github.com/tlv/tlv/internal/ui/command"
)

// Commands returns its part of the table.
func Commands() []*command.Command {
	return slices.Concat(storageCommands(), explainCommands())
}
