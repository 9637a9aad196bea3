// Hottest finds the thread of a running process in which an expression is largest.
//
//	go run ./examples/hottest PID 'local_engine->_tasks.size()'
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/tlv/tlv/proc"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: hottest PID EXPR")
	}
	pid, err := strconv.Atoi(os.Args[1])
	if err == nil {
		err = report(pid, os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func report(pid int, expression string) error {
	target, err := proc.Attach(pid, nil)
	if err != nil {
		return err
	}
	defer target.Close()

	// A first pass finds the names and types while the process runs, which keeps the pause short.
	// What it reads may be torn, so only the second pass counts.
	_, _, _ = hottest(target, expression)
	if err := target.Pause(context.Background()); err != nil {
		return err
	}
	thread, most, err := hottest(target, expression)
	if err := errors.Join(err, target.Resume()); err != nil {
		return err
	}
	fmt.Printf("thread %d (%s): %d\n", thread.ID(), thread.Name(), most)
	return nil
}

func hottest(target *proc.Target, expression string) (winner *proc.Thread, most int64, err error) {
	threads, err := target.Threads()
	if err != nil {
		return nil, 0, err
	}
	for _, thread := range threads {
		n, err := number(thread, expression)
		switch {
		case errors.Is(err, proc.ErrNotAllocated): // this thread has never used the variable
		case err != nil:
			return nil, 0, fmt.Errorf("thread %d: %w", thread.ID(), err)
		case winner == nil || n > most:
			winner, most = thread, n
		}
	}
	if winner == nil {
		return nil, 0, errors.New("no thread has a value")
	}
	return winner, most, nil
}

func number(thread *proc.Thread, expression string) (int64, error) {
	value, err := thread.Eval(expression)
	if err != nil {
		return 0, err
	}
	return value.Int()
}
