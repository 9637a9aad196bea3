package ptrace_test

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/tlv/tlv/ptrace"
)

// Stop a thread for just long enough to read its thread pointer.
func Example() {
	cmd := exec.Command("cat")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _, _ = in.Close(), cmd.Wait() }()
	fmt.Fprintln(in)
	_, _ = out.Read(make([]byte, 1)) // once it echoes, its C library is set up

	tracer, err := ptrace.New()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer tracer.Close() // releases the thread

	thread := ptrace.Thread(cmd.Process.Pid)
	err = tracer.Do(func() error {
		if err := thread.Seize(); err != nil {
			return err
		}
		if err := thread.Interrupt(); err != nil {
			return err
		}
		if _, err := tracer.Wait(context.Background(), thread); err != nil {
			return err
		}
		pointer, err := thread.Pointer()
		fmt.Println("has a thread pointer:", pointer != 0)
		return err
	})
	fmt.Println("error:", err)
	// Output:
	// has a thread pointer: true
	// error: <nil>
}
