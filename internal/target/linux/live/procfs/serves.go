package procfs

import (
	"os"
	"slices"
	"strings"
)

// MayServePages reports whether a process may supply pages itself: it has a userfaultfd or /dev/fuse open,
// or more files than are worth asking about.
func MayServePages(tid int) bool {
	const maxFiles = 4096
	dir, err := os.Open(Path(tid, "fd"))
	if err != nil {
		return true
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxFiles)
	return err != nil || len(names) == maxFiles || slices.ContainsFunc(names, func(name string) bool {
		file, _ := os.Readlink(Path(tid, "fd/"+name)) // it may have been closed
		return file == "anon_inode:[userfaultfd]" || strings.HasSuffix(file, "/dev/fuse")
	})
}
