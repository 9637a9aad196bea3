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

// A pipedLine is a command, and when it came.
type pipedLine struct {
	text    string
	arrived time.Time
}

// Pipe runs the commands that arrive on r, and reports whether any failed. It ends at a line that was
// waiting at the latest Ctrl-C, since that is the rest of a batch. A later line starts a new one.
func Pipe(r io.Reader, run Runner, lastInterrupt func() time.Time) (failed bool, err error) {
	lines := make(chan pipedLine)
	scanner := bufio.NewScanner(command.Decode(r))
	scanner.Buffer(nil, maxLine)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			for text := range strings.SplitSeq(scanner.Text(), "\r") {
				lines <- pipedLine{text, time.Now()}
			}
		}
	}()
	for {
		group, began, more := gather(lines)
		if len(group) > 0 && began.Before(lastInterrupt()) {
			return true, nil
		}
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

func gather(lines <-chan pipedLine) (group []string, began time.Time, more bool) {
	var silence <-chan time.Time
	for len(group) < maxGroup {
		select {
		case line, open := <-lines:
			if !open {
				return group, began, false
			}
			if len(group) == 0 {
				began = line.arrived
			}
			group, silence = append(group, line.text), time.After(idleTime)
		case <-silence:
			return group, began, true
		}
	}
	return group, began, true
}
