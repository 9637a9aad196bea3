package procfs

import (
	"bufio"
	"os"
	"slices"
	"strings"
)

// Usage is what smaps says of one mapping.
type Usage struct {
	End      uint64
	Used     uint64 // bytes in memory or in swap
	Modified bool   // it has pages that no file holds
	Excluded bool   // MADV_DONTDUMP, or a device's memory, where reading can have effects
	Served   bool   // userfaultfd supplies its pages
	Huge     bool   // it is hugetlb memory
}

// Usages describes each mapping, by its start. The kernel walks all page tables for it.
func Usages(tid int) (map[uint64]Usage, error) {
	file, err := os.Open(Path(tid, "smaps"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all := map[uint64]Usage{}
	var start uint64
	var u Usage
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		key, value, _ := strings.Cut(lines.Text(), " ")
		size := func() uint64 { return number(strings.Trim(value, " kB"), 10) << 10 }
		switch key {
		case "Rss:", "Shared_Hugetlb:":
			u.Used += size()
		case "Swap:", "Private_Hugetlb:":
			u.Used += size()
			u.Modified = u.Modified || size() > 0
		case "Anonymous:":
			u.Modified = u.Modified || size() > 0
		case "VmFlags:": // the last line of each
			flags := strings.Fields(value)
			u.Excluded = slices.Contains(flags, "dd") || slices.Contains(flags, "io")
			u.Served = slices.Contains(flags, "um") || slices.Contains(flags, "ui")
			u.Huge = slices.Contains(flags, "ht")
			all[start] = u
		default:
			if first, end, isRange := strings.Cut(key, "-"); isRange {
				start, u = number(first, 16), Usage{End: number(end, 16)}
			}
		}
	}
	return all, lines.Err()
}
