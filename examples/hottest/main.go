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

	winner, err := proc.Snapshot(context.Background(), target, func() (reading, error) { return hottest(target, expression) })
	if err != nil {
		return err
	}
	fmt.Printf("thread %d (%s): %d\n", winner.thread.ID(), winner.thread.Name(), winner.value)
	return nil
}

type reading struct {
	thread *proc.Thread
	value  int64
}

func hottest(target *proc.Target, expression string) (winner reading, err error) {
	threads, err := target.Threads()
	if err != nil {
		return winner, err
	}
	for _, thread := range threads {
		n, err := number(thread, expression)
		switch {
		case errors.Is(err, proc.ErrNotAllocated): // this thread has never used the variable
		case err != nil:
			return winner, fmt.Errorf("thread %d: %w", thread.ID(), err)
		case winner.thread == nil || n > winner.value:
			winner = reading{thread, n}
		}
	}
	if winner.thread == nil {
		return winner, errors.New("no thread has a value")
	}
	return winner, nil
}

func number(thread *proc.Thread, expression string) (int64, error) {
	value, err := thread.Eval(expression)
	if err != nil {
		return 0, err
	}
	return value.Int()
}
