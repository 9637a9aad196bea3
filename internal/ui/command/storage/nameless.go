package storage

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
)

// namelessModules returns the modules that have a TLS block, and a file that names nothing in it.
func namelessModules(s *session.Session) []*program.Module {
	listed, _ := s.ThreadLocals() // the caller has listed them
	named := map[*program.Module]bool{}
	for _, v := range listed {
		named[v.Module] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Modules()), func(m *program.Module) bool {
		if m.TLSSize == 0 || named[m] {
			return true
		}
		file, err := m.Open()
		return err != nil || len(file.Symbols().ThreadLocals()) > 0
	})
}

func describeNameless(scope *session.Scope, m *program.Module) string {
	block, err := scope.Session.Target.Block(scope.Thread.ID, m.Module, nil)
	place := fmt.Sprintf("at %#x", block)
	if err != nil {
		place = fmt.Sprintf("<%s>", fault.CodeOf(err))
	}
	return fmt.Sprintf("%s has %d bytes of thread-locals without names, %s in thread %d; its debug file would name them",
		m.Label, m.TLSSize, place, scope.Thread.ID)
}
