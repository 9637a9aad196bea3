package proc_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tlv/tlv/proc"
)

// This runs a shell until it signals itself, and looks at the one thread-local that every C program has.
func Example() {
	target, err := proc.Launch("/bin/sh", []string{"-c", "kill -TERM $$"}, nil)
	check(err)
	defer target.Close()

	stop, err := target.Continue(context.Background())
	check(err)
	fmt.Println(stop.Reason, stop.Signal)

	errno, err := stop.Thread.Eval("errno")
	check(err)
	check(errno.Set(22))
	fmt.Println(errno.Type(), errno)

	_, err = stop.Thread.Eval("no_such_variable")
	fmt.Println(errors.Is(err, proc.ErrNoSymbol))
	// Output:
	// signal 15
	// int 22
	// true
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
