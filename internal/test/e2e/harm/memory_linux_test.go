package harm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// readAll reads a word from each MiB of every mapping, a large piece of each, and a word from each TiB.
const readAll = `
for name in "anonymous memfd tmpfs sysv private_memfd private_file private_zero reserved huge private_huge".split():
    start = int(eval("(long)" + name))
    catch(read, start + (64 << 20), 4 << 20)
    for i in range(128):
        catch(read, start + (i << 20), 8)
for i in range(1024):
    read(int(eval("(long)reserved")) + (i << 34), 8)
`

func TestReadingDoesNotGrowTheProcess(t *testing.T) {
	for name, id := range map[string]uint32{"as the test's user": 0, "as an ordinary user": 60001} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, id)
			p := u.start(t, "memory.c")
			privileged := os.Getuid() == 0 && id == 0
			want := answers{"huge[9]": "0"}
			for _, name := range []string{"private_memfd", "private_file", "private_zero", "reserved", "memfd", "tmpfs"} {
				want[name+"[1<<20]"], want[name+"[9<<20]"] = "1", "0"
			}
			for _, name := range []string{"anonymous", "sysv", "memfd", "tmpfs"} {
				want[name+"[1<<20]"], want[name+"[2<<20]"] = "1", "2"
				want[name+"[3<<20]"], want[name+"[9<<20]"] = "3", "0"
			}
			// Without privileges these cannot be opened, so what no process has mapped in is unknown.
			unknown := func(reason string) {
				for _, expr := range []string{"anonymous[3<<20]", "anonymous[9<<20]", "sysv[3<<20]", "sysv[9<<20]"} {
					if !privileged {
						want[expr] = reason
					}
				}
			}
			kib := func(key string) int {
				n, err := strconv.Atoi(status(t, p, key))
				check(t, err)
				return n
			}
			resident, tables := kib("VmRSS"), kib("VmPTE")

			result := u.ask(t, tlvtest.Attach(p), answers{"reserved[1L<<40]": "0"}, "dump core", "dump -tls small")
			if result.Status != 0 || strings.Contains(result.Stderr, "leaves out shared memory") == privileged {
				t.Errorf("status %d: %s", result.Status, result.Stderr)
			}
			unknown("left out")
			u.ask(t, []string{"core", "core"}, want)

			check(t, os.WriteFile(filepath.Join(u.home, "all.star"), []byte(readAll), 0o644))
			_, result = u.tlv(t, tlvtest.Attach(p), "source all.star")
			if result.Status != 0 {
				t.Errorf("the script failed: %s%s", result.Stdout, result.Stderr)
			}
			pages := os.Getpagesize() / 4096
			if grown, moreTables := kib("VmRSS")-resident, kib("VmPTE")-tables; grown > 2000*pages || moreTables > 600*pages {
				t.Errorf("the process has grown by %d KiB, and its page tables by %d KiB", grown, moreTables)
			}

			want["private_huge[9]"] = "0"
			want["anonymous[3<<20]"], want["anonymous[9<<20]"], want["sysv[3<<20]"], want["sysv[9<<20]"] = "3", "0", "3", "0"
			u.ask(t, tlvtest.Attach(p), want)
		})
	}
}

// Nobody serves this process's faults, so a read that waited would wait for ever.
func TestPagesThatUserfaultfdHasYetToSupply(t *testing.T) {
	t.Parallel()
	u := newUser(t, 0)
	p := u.start(t, "userfault.c")
	want := func(reason string) answers {
		all := answers{"private[0]": "42", "shared[0]": "42"}
		for page := 1; page < 24; page++ {
			index := strconv.Itoa(page << 13)
			all["private["+index+"]"], all["shared["+index+"]"] = reason, reason
		}
		return all
	}
	u.ask(t, tlvtest.Attach(p), want("through userfaultfd"))
	u.ask(t, tlvtest.Attach(p), want("through userfaultfd"), "dump core")
	u.ask(t, []string{"core", "core"}, want("left out"))
}
