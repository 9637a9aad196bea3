package values_test

import (
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestServerExpressions(t *testing.T) {
	builds := map[string]lab.Spec{
		"gcc-old-abi":     {Flags: []string{"-D_GLIBCXX_USE_CXX11_ABI=0"}},
		"clang-libstdc++": {Compiler: lab.Clang},
		"clang-libc++":    {Compiler: lab.Clang, Flags: []string{"-stdlib=libc++"}},
	}
	eachBuild(t, builds, func(t *testing.T, spec lab.Spec) {
		spec.Sources, spec.Flags = []string{"server.cpp", "other.cpp"}, append(spec.Flags, "-std=c++17")
		program := lab.Build(t, spec)
		process := lab.Start(t, program)
		checkCommands(t, process)
		tlvtest.CheckExpectations(t, tlvtest.Core(program, process.Core(t)), process.Reports)
	})
}

func checkCommands(t *testing.T, process *lab.Process) {
	steps := [][2]string{
		{"print db.local", "(app::Database *) 0x"},
		{"print $1->rows + 1", "1001\n"},
		{"set $db = &db", ""},
		{"print $db->count * 111", "222\n"},
		{"p/x cpu_mem.small_pools._u.a[3]", "{_object_size: 0x40, free: 0x11, debt: 0xfffffffd}"},
		{"x/2dg &ring", " 5"},
		{"ptype app::Pool", "4:5      :7  int debt"},
		{"print names", `std::vector<std::string> ["shard 0", `},
		{"print object", "(app::Stream)"},
		{"print *writer", "app::Stream {"},
		{"set cpu_mem.small_pools._u.a[3].debt = -9", ""},
		{"thread all print cpu_mem.small_pools._u.a[3]", "{_object_size: 64, free: 17, debt: -9}"},
		{"set cpu_mem.small_pools._u.a[3].debt = -3", "{_object_size: 65, free: 17, debt: -3}"},
		{"print db.count + * / 2", ""},
	}
	var commands []string
	for _, step := range steps {
		commands = append(commands, step[0])
	}
	result := tlvtest.Run(t, tlvtest.Attach(process), commands...)
	for _, step := range steps {
		requireAll(t, result.Stdout, step[1])
	}
	output := result.Stdout + result.Stderr
	requireAll(t, output, "column 14")
	if errors := strings.Count(output, "error:"); errors != 1 {
		t.Errorf("only the last command should fail:\n%s", output)
	}
}
