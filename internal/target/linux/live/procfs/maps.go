package procfs

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"github.com/tlv/tlv/internal/target/backend"
)

// Auxv reads the auxiliary vector through a living thread.
func Auxv(tid int) (map[uint64]uint64, error) {
	data, err := os.ReadFile(Path(tid, "auxv"))
	vector := map[uint64]uint64{}
	for ; len(data) >= 16; data = data[16:] {
		if key := binary.LittleEndian.Uint64(data); key != 0 {
			vector[key] = binary.LittleEndian.Uint64(data[8:])
		}
	}
	return vector, err
}

// Mappings reads the address space through a living thread.
func Mappings(tid int) ([]backend.Mapping, error) {
	text, err := os.ReadFile(Path(tid, "maps"))
	if err != nil {
		return nil, err
	}
	var mappings []backend.Mapping
	for line := range strings.Lines(string(text)) {
		m, err := parseMapping(tid, strings.TrimSuffix(line, "\n"))
		if err != nil {
			return nil, err
		}
		mappings = append(mappings, m)
	}
	return mappings, nil
}

// parseMapping reads "START-END PERMISSIONS OFFSET DEVICE INODE   NAME".
func parseMapping(tid int, line string) (backend.Mapping, error) {
	fields := strings.SplitN(line+" ", " ", 6)
	if len(fields) < 6 || len(fields[1]) < 4 {
		return backend.Mapping{}, fmt.Errorf("malformed line in maps file: %q", line)
	}
	start, end, _ := strings.Cut(fields[0], "-")
	may, name := fields[1], strings.TrimSuffix(strings.TrimLeft(fields[5], " "), " ")
	m := backend.Mapping{
		Start: number(start, 16), End: number(end, 16), Offset: number(fields[2], 16),
		Read: may[0] == 'r', Write: may[1] == 'w', Exec: may[2] == 'x', Shared: may[3] == 's',
	}
	// The kernel's own data pages cannot be read from outside.
	if m.Read && !strings.HasPrefix(name, "[vvar") && name != "[vsyscall]" {
		m.Present = m.End - m.Start
	}
	if strings.HasPrefix(name, "/") {
		m.Path, m.Deleted = strings.CutSuffix(strings.ReplaceAll(name, `\012`, "\n"), " (deleted)")
		m.Handle = Path(tid, fmt.Sprintf("map_files/%x-%x", m.Start, m.End))
	}
	return m, nil
}
