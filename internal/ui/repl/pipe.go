package repl

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tlv/tlv/internal/ui/command"
)

const (
	// idleTime is the gap in the input after which the lines so far are run, so that a program can talk to
	// tlv through a pipe. Lines that arrive together share one short pause of the target.
	idleTime = 50 * time.Millisecond
	// maxGroup and maxLine bound what is held before it is run.
	maxGroup = 10000
	maxLine  = 1 << 20
)

// Pipe runs the commands that arrive on r, and reports whether any failed.
func Pipe(r io.Reader, run Runner) (failed bool, err error) {
	lines := make(chan string)
	scanner := bufio.NewScanner(command.Decode(r))
	scanner.Buffer(nil, maxLine)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			for line := range strings.SplitSeq(scanner.Text(), "\r") {
				lines <- line
			}
		}
	}()
	for {
		group, more := gather(lines)
		outcome := run(group, more)
		failed = failed || outcome.Err != nil
		if outcome.Exit {
			return failed, nil
		}
		if !more && scanner.Err() != nil {
			return failed, fmt.Errorf("reading commands of at most %d bytes each: %w", maxLine, scanner.Err())
		}
		if !more {
			return failed, nil
		}
	}
}

func gather(lines <-chan string) (group []string, more bool) {
	var silence <-chan time.Time
	for len(group) < maxGroup {
		select {
		case line, open := <-lines:
			if !open {
				return group, false
			}
			group, silence = append(group, line), time.After(idleTime)
		case <-silence:
			return group, true
		}
	}
	return group, true
}
