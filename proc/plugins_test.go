package proc_test

import (
	"fmt"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/proc"
)

func TestValueOutlivesItsLibrary(t *testing.T) {
	plugin := func(name string, value int) string {
		source := fmt.Sprintf("__thread int local_%[1]s = %[2]d; int global_%[1]s = %[2]d; int touch(void) { return local_%[1]s; }", name, value)
		return lab.Build(t, lab.Spec{Text: map[string]string{name + ".c": source}, Name: name + ".so", Kind: lab.Library}).Path
	}
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"loader.c"}}), plugin("a", 1111), plugin("b", 2222))
	target := must(proc.Attach(process.PID, nil))
	defer func() { check(target.Close()) }()
	thread := must(target.Threads())[0]
	kept := map[string]proc.Value{}
	for _, name := range []string{"local_a", "global_a"} {
		kept[name] = must(thread.Eval(name))
		equal(t, must(kept[name].Int()), int64(1111))
	}
	process.Step(t)
	for name, value := range kept {
		is(t, failure(value.Int()), proc.ErrNoSymbol)
		is(t, value.Set(1), proc.ErrNoSymbol)
		is(t, failure(thread.Eval(name)), proc.ErrNoSymbol)
	}
	equal(t, must(must(thread.Eval("local_b + global_b")).Int()), int64(4444))
}
