package ptrace

import (
	"errors"
	"os/exec"
	"syscall"
	"testing"
)

func TestTracersLeaveOtherChildrenAlone(t *testing.T) {
	for range 20 {
		cmd := exec.Command("true")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		tracer, err := New()
		if err != nil {
			t.Fatal(err)
		}
		err = tracer.Do(func() error {
			_, err := tracer.Wait(t.Context(), Any)
			return err
		})
		tracer.Close()
		if waitErr := cmd.Wait(); !errors.Is(err, syscall.ECHILD) || waitErr != nil {
			t.Fatalf("the tracer got %v, and the parent %v", err, waitErr)
		}
	}
}
