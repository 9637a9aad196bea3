package linux_test

import (
	"debug/elf"
	"os"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/test/lab"
)

// zero overwrites memory in a core, from start to end or to the end of the segment.
func zero(t *testing.T, path string, start, end uint64) {
	file := must(os.OpenFile(path, os.O_RDWR, 0))
	defer file.Close()
	for _, segment := range must(elf.NewFile(file)).Progs {
		if into := start - segment.Vaddr; segment.Type == elf.PT_LOAD && into < segment.Filesz {
			must(file.WriteAt(make([]byte, min(end-start, segment.Filesz-into)), int64(segment.Off+into)))
			return
		}
	}
	t.Fatalf("the core lacks %#x", start)
}

func TestFalseZeros(t *testing.T) {
	for _, name := range []string{"glibc", "static", "musl", "musl-static", "emulated-several"} {
		t.Run(name, func(t *testing.T) {
			program, args, names := buildNamed(name).compile(t)
			process := lab.Start(t, program, args...)
			own, path := process.Reports.Named("own"), process.Core(t)
			lost, whole := own[len(own)-1].TID, openCore(t, path, "", "")
			sp, tp := must(whole.Registers.Registers(lost)).SP(), must(whole.ThreadPointer(lost)).Value
			zero(t, path, sp-256, tp+2048)

			s := openCore(t, path, "", "")
			for _, variable := range names {
				_, err := s.address(lost, variable, nil)
				if wantCode(t, variable, err, fault.Unreadable); err != nil && !strings.Contains(err.Error(), "gcore") {
					t.Errorf("%v does not name the cause", err)
				}
			}
			wantCode(t, "the stack", s.ReadMemory(sp, make([]byte, 8)), fault.Unreadable)
			var others lab.Reports
			for _, report := range process.Reports {
				if report.TID != lost {
					others = append(others, report)
				}
			}
			s.check(others, names...)
		})
	}
}

func TestZeroedDTV(t *testing.T) {
	for _, name := range []string{"glibc", "musl"} {
		program, args, _ := buildNamed(name).compile(t)
		process := lab.Start(t, program, args...)
		tid, path := process.Reports.Named("own")[1].TID, process.Core(t)
		dtv := must(openCore(t, path, "", "").CLibrary.ControlBlock(tid))[2]
		zero(t, path, dtv.Start, dtv.End)
		s := openCore(t, path, "", "")
		s.refuses(tid, "plugin", fault.Unreadable)
		s.check(process.Reports, "own")
	}
}
