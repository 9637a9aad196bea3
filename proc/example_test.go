package proc_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tlv/tlv/proc"
)

// This launches a shell, and looks at the one thread-local that every C program has.
func Example() {
	target, err := proc.Launch("/bin/sh", []string{"-c", "exit 3"}, nil)
	check(err)
	defer target.Close()

	threads, err := target.Threads()
	check(err)
	errno, err := threads[0].Eval("errno")
	check(err)
	check(errno.Set(22))
	fmt.Println(errno.Type(), errno)

	_, err = threads[0].Eval("no_such_variable")
	fmt.Println(errors.Is(err, proc.ErrNoSymbol))

	stop, err := target.Continue(context.Background())
	check(err)
	fmt.Println(stop.Reason, stop.ExitCode)
	// Output:
	// int 22
	// true
	// exited 3
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
