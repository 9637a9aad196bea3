package unwind

import (
	"debug/elf"
	"encoding/hex"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/test/lab"
)

// memory is a target's address space, as runs of bytes by address.
type memory map[uint64][]byte

func (m memory) ReadMemory(addr uint64, buf []byte) error {
	for start, data := range m {
		if at := addr - start; at < uint64(len(data)) && len(buf) <= len(data[at:]) {
			copy(buf, data[at:])
			return nil
		}
	}
	return fault.Unreadable.Errorf("nothing at %#x", addr)
}

func threadWith(a *machine.Arch, byNumber map[int]uint64) *machine.Registers {
	regs := &machine.Registers{Arch: a}
	for _, register := range a.Registers {
		regs.Words = append(regs.Words, byNumber[register.DWARF])
	}
	return regs
}

func collect(regs *machine.Registers, mem memory, find Finder) (frames []Frame, end error) {
	for frame, err := range Stack(regs, mem, find) {
		if end = err; err == nil {
			frames = append(frames, frame)
		}
	}
	return frames, end
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// snapshot is what the fixture printed.
type snapshot struct {
	registers map[int]uint64
	memory    memory
	modules   []module
	frames    []reported // the innermost first
}

type reported struct{ returnAddress, cfa uint64 }

type module struct {
	bias, start, end uint64
	table            *Table
}

func (s *snapshot) find(pc uint64) (*Table, uint64, bool) {
	for _, m := range s.modules {
		if m.start <= pc && pc < m.end {
			return m.table, m.bias, true
		}
	}
	return nil, 0, false
}

func (s *snapshot) load(path string, bias uint64) {
	file := must(elf.Open(path))
	defer file.Close()
	var sections Sections
	if section := file.Section(".eh_frame"); section != nil {
		sections.EHFrame, sections.EHFrameAddr = must(section.Data()), section.Addr
	}
	if section := file.Section(".eh_frame_hdr"); section != nil {
		sections.EHFrameHdr, sections.EHFrameHdrAddr = must(section.Data()), section.Addr
	}
	if section := file.Section(".debug_frame"); section != nil {
		data := must(section.Data())
		sections.DebugFrame = func() ([]byte, error) { return data, nil }
	}
	text := file.Section(".text")
	s.memory[bias+text.Addr] = must(text.Data())
	s.modules = append(s.modules, module{bias, bias + text.Addr, bias + text.Addr + text.Size, NewTable(sections)})
}

func takeSnapshot(t *testing.T, program *lab.Program, route string) *snapshot {
	var output string
	if program.Arch == lab.Native {
		output = string(must(exec.Command(program.Path, route).Output()))
	} else {
		output = lab.Tool(t, "qemu-aarch64", "-cpu", "max,pauth-impdef=on", program.Path, route)
	}
	s := &snapshot{registers: map[int]uint64{}, memory: memory{}}
	number := func(text string) uint64 { return must(strconv.ParseUint(text, 0, 64)) }
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		switch first := number(fields[1]); fields[0] {
		case "frame":
			s.frames = slices.Insert(s.frames, 0, reported{first, number(fields[2])})
		case "memory":
			s.memory[first] = must(hex.DecodeString(fields[2]))
		case "register":
			s.registers[int(first)] = number(fields[2])
		case "module":
			if len(s.modules) == 0 {
				s.load(program.Path, first)
			} else if _, err := os.Stat(fields[2]); err == nil { // the vDSO has no file
				s.load(fields[2], first)
			}
		}
	}
	return s
}

// A build's rules decide what can be expected of its stacks.
type build struct {
	lab.Spec
	guesses bool // it has no call-frame information of its own
}

func builds() map[string]build {
	noTables := []string{"-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"}
	framePointers := slices.Concat(noTables, []string{"-g0", "-fno-omit-frame-pointer", "-static"})
	all := map[string]build{
		"gcc -O0":        {Spec: lab.Spec{}},
		"clang -O2":      {Spec: lab.Spec{Compiler: lab.Clang, Flags: []string{"-O2"}}},
		"static":         {Spec: lab.Spec{Flags: []string{"-O2", "-static"}}},
		"debug_frame":    {Spec: lab.Spec{Flags: noTables}},
		"debug_frame 64": {Spec: lab.Spec{Compiler: lab.Clang, Flags: append([]string{"-gdwarf64"}, noTables...)}},
		"musl":           {Spec: lab.Spec{Libc: lab.Musl, Flags: []string{"-O2", "-static"}}},
		"frame pointers": {lab.Spec{Compiler: lab.Clang, Flags: framePointers}, true},

		"arm64 signed":         {Spec: lab.Spec{Arch: lab.ARM64, Flags: []string{"-O2", "-static", "-mbranch-protection=standard"}}},
		"arm64 key B":          {Spec: lab.Spec{Arch: lab.ARM64, Compiler: lab.Clang, Flags: []string{"-O2", "-static", "-mbranch-protection=pac-ret+b-key"}}},
		"arm64 frame pointers": {lab.Spec{Arch: lab.ARM64, Flags: framePointers}, true},
	}
	return all
}

func TestRealStacks(t *testing.T) {
	for name, b := range builds() {
		b.Sources = []string{"snapshot.c"}
		for _, route := range []string{"call", "fault", "null"} {
			t.Run(name+"/"+route, func(t *testing.T) {
				program := lab.Build(t, b.Spec)
				a := map[lab.Arch]*machine.Arch{lab.AMD64: machine.AMD64, lab.ARM64: machine.ARM64}[program.Arch]
				s := takeSnapshot(t, program, route)
				frames, err := collect(threadWith(a, s.registers), s.memory, s.find)
				if err != nil && b.Libc != lab.Musl { // musl's start-up code may lack rules
					t.Errorf("the stack ends with: %v", err)
				}
				if program.Arch != lab.Native && strings.Contains(strings.Join(b.Flags, " "), "branch-protection") {
					checkSigned(t, frames, s)
				}
				keeper := checkSignal(t, frames, route)
				checkAgainstReports(t, frames, keeper, s, b)
				if !b.guesses {
					checkKeptRegisters(t, frames[keeper], a)
				}
			})
		}
	}
}

// checkSignal checks the frames that a signal adds, and returns the index of keeper's.
func checkSignal(t *testing.T, frames []Frame, route string) int {
	keeper := map[string]int{"call": 1, "fault": 3, "null": 4}[route]
	if len(frames) <= keeper {
		t.Fatalf("only %d frames", len(frames))
	}
	for i, frame := range frames {
		signalled := route != "call"
		if frame.Signal != (signalled && i == 2) {
			t.Errorf("frame %d: Signal is %v", i, frame.Signal)
		}
		if exact := i == 0 || signalled && (i == 2 || i == 3); exact != (frame.LookupPC == frame.PC) {
			t.Errorf("frame %d: PC %#x is looked up at %#x", i, frame.PC, frame.LookupPC)
		}
	}
	if route == "null" && (frames[3].PC != 0 || frames[4].Method != ByReturnAddress) {
		t.Errorf("the null call is at %#x, and its caller was found by %s", frames[3].PC, frames[4].Method)
	}
	return keeper
}

func checkAgainstReports(t *testing.T, frames []Frame, keeper int, s *snapshot, b build) {
	for n, want := range s.frames {
		i := n
		if keeper > 1 && n > 1 { // skip the trampoline and the null call
			i += keeper - 2
		}
		if i+1 >= len(frames) {
			t.Fatalf("%d frames are too few", len(frames))
		}
		if caller := frames[i+1]; caller.PC != want.returnAddress || caller.Method.Guessed() != b.guesses {
			t.Errorf("frame %d is at %#x by %s, want %#x", i+1, caller.PC, caller.Method, want.returnAddress)
		}
		// On arm64, clang's __builtin_dwarf_cfa gives the frame pointer.
		if b.Compiler != lab.Clang && !b.guesses && want.cfa != 0 && frames[i].CFA != want.cfa {
			t.Errorf("frame %d has CFA %#x, want %#x", i, frames[i].CFA, want.cfa)
		}
	}
}

func checkKeptRegisters(t *testing.T, keeper Frame, a *machine.Arch) {
	want := map[int]uint64{3: 0x1234567}
	if a == machine.ARM64 {
		want = map[int]uint64{19: 0x1234567, 72: math.Float64bits(2.5)}
	}
	for number, value := range want {
		if got, ok := keeper.Word(number); !ok || got != value {
			t.Errorf("register %d is %#x, %v; want %#x", number, got, ok, value)
		}
	}
	if _, known := keeper.Register(0); known != (keeper.Method == BySignalContext) {
		t.Errorf("in a frame found by %s, a scratch register is known: %v", keeper.Method, known)
	}
}

// checkSigned makes sure that the emulated processor really put codes in return addresses.
func checkSigned(t *testing.T, frames []Frame, s *snapshot) {
	stack := s.memory[s.registers[machine.ARM64.SP]]
	for word := range slices.Chunk(stack, wordSize) {
		saved := cursor.LittleEndian(word)
		if saved>>48 != 0 && slices.ContainsFunc(frames, func(f Frame) bool { return f.PC != 0 && f.PC == saved<<16>>16 }) {
			return
		}
	}
	t.Error("no return address on the stack is signed")
}
