// Package builtin joins the commands of all topics into one table.
package builtin

import (
	"slices"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/data"
	"github.com/tlv/tlv/internal/ui/command/general"
	"github.com/tlv/tlv/internal/ui/command/memory"
	"github.com/tlv/tlv/internal/ui/command/names"
	"github.com/tlv/tlv/internal/ui/command/running"
	"github.com/tlv/tlv/internal/ui/command/stacks"
	"github.com/tlv/tlv/internal/ui/command/storage"
	"github.com/tlv/tlv/internal/ui/command/threads"
	"github.com/tlv/tlv/internal/ui/command/triage"
	"github.com/tlv/tlv/internal/ui/view"
)

// New returns an interpreter with the built-in commands.
func New(s *session.Session, output view.Output) *command.Interpreter {
	return command.New(s, output, slices.Concat(
		data.Commands(), names.Commands(), memory.Commands(), storage.Commands(), threads.Commands(), stacks.Commands(), triage.Commands(), running.Commands(), general.Commands(),
	))
}
