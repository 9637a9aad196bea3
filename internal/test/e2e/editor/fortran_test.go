package editor

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestFortranRowsHaveSubscripts(t *testing.T) {
	t.Parallel()
	const source = `module grid
  integer :: m(2,-1:1)
  !$omp threadprivate(m)
end module
subroutine done()
end subroutine
program fill
  use grid
  m = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  call done()
end program
`
	program := lab.Build(t, lab.Spec{Text: map[string]string{"fill.f90": source}, Flags: []string{"-fopenmp"}, LinkFlags: []string{"-static"}})
	c := open(t, "launch", object{"program": program.Path})
	c.set("setFunctionBreakpoints", object{"name": "done"})
	tid := c.stopAfter("configurationDone", 0, "function breakpoint")
	m := c.row(c.scope(tid, 0, "Thread-locals"), "grid::m")
	column := c.row(m.VariablesReference, "(:,0)")
	element := c.row(column.VariablesReference, "(2)")
	equal(t, "m(2,0)", element.Value, "4")
	equal(t, element.EvaluateName, c.evaluate(tid, "watch", element.EvaluateName), "4")
	c.do("setVariable", object{"variablesReference": column.VariablesReference, "name": "(2)", "value": "9"})
	equal(t, "m once set", c.evaluate(tid, "hover", "m"), "[[1, 2], [3, 9], [5, 6]]")
}
