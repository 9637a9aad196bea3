package ptrace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/ptrace"
)

func TestAPanicReachesTheCallerAndSparesTheThread(t *testing.T) {
	tracer, err := ptrace.New()
	if err != nil {
		t.Fatal(err)
	}
	defer tracer.Close()
	defer func() {
		cause, ran := recover(), false
		_ = tracer.Do(func() error { ran = true; return nil })
		if !strings.HasPrefix(fmt.Sprint(cause), "a bug") || !ran {
			t.Errorf("the panic was %v, and later work ran: %v", cause, ran)
		}
	}()
	_ = tracer.Do(func() error { panic("a bug") })
}
