package core

import (
	"os"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	liveprocfs "github.com/tlv/tlv/internal/target/linux/live/procfs"
)

// procfs is what the kernel knows of a live process beyond its mappings. It is nil for a
// process that is not live.
type procfs struct {
	backend.Pager
	thread int
}

func openProcfs(process backend.Linux) (*procfs, error) {
	pager, live := process.(backend.Pager)
	if !live {
		return nil, nil //nolint:nilnil // A nil procfs is usable.
	}
	threads, err := process.Threads()
	if err != nil {
		return nil, err
	}
	if len(threads) == 0 {
		return nil, fault.Failed.Errorf("the process has ended")
	}
	// Once the main thread has exited, only the other threads' folders describe the memory.
	return &procfs{pager, threads[len(threads)-1].ID}, nil
}

// commandLine returns the arguments, or nothing if they cannot be read.
func (p *procfs) commandLine() string {
	if p == nil {
		return ""
	}
	arguments, _ := os.ReadFile(liveprocfs.Path(p.thread, "cmdline"))
	return strings.ReplaceAll(string(arguments), "\x00", " ")
}

func (p *procfs) usage() (map[uint64]liveprocfs.Usage, error) { return liveprocfs.Usages(p.thread) }
