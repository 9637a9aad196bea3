// Package inspect describes the thread-locals of a file that is not running: what they cost
// each thread, whether a debugger can find them, and how the code reaches them.
package inspect

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// Report is the result of inspecting a file.
type Report struct {
	summary   summary
	facts     []object.Fact
	variables []variable
	imports   []imported
}

type summary struct {
	File        string            `json:"file"`
	Arch        string            `json:"arch"`
	BuildID     string            `json:"build_id,omitempty"`
	DebugFile   string            `json:"debug_file,omitempty"`
	Size        uint64            `json:"tls_size"`
	Align       uint64            `json:"tls_align"`
	Initialized int               `json:"tls_initialized"` // the bytes that are copied, not zeroed
	Facts       map[string]string `json:"facts,omitempty"`
	Problems    []string          `json:"problems,omitempty"`
}

type variable struct {
	Name   string  `json:"name"`
	Symbol string  `json:"symbol,omitempty"`
	Type   string  `json:"type,omitempty"`
	Offset *uint64 `json:"offset,omitempty"` // an emulated variable has none
	Size   uint64  `json:"size"`

	Initial      *render.Node `json:"initial,omitempty"`
	InitialError *view.Error  `json:"initial_error,omitempty"`
	Truncated    []render.Cut `json:"truncated,omitempty"`
	// Constructed means that code replaces the initial value on a thread's first use.
	Constructed bool `json:"dynamic_initializer,omitempty"`

	Located        bool   `json:"dwarf_location"`
	LocationAdvice string `json:"location_advice,omitempty"`
	accessSummary
}

// imported is another module's thread-local that this file's code uses.
type imported struct {
	Name string `json:"import"`
	accessSummary
}

// File inspects a file.
func File(file object.File, mon *monitor.Monitor) (*Report, error) {
	info := debuginfo.New(file, mon)
	defer info.Close()
	variables, err := info.Variables.ThreadLocals()
	if err != nil {
		return nil, err
	}
	r := &Report{summary: summary{File: file.Path(), Arch: file.Arch().Name, BuildID: file.BuildID(), DebugFile: file.DebugPath()}}
	if block := file.TLS(); block != nil {
		r.summary.Size, r.summary.Align, r.summary.Initialized = block.Size, block.Align, len(block.Image)
	}
	if withFacts, ok := file.(interface{ Facts() []object.Fact }); ok {
		r.addFacts(withFacts.Facts())
	}

	// Names are spelled as in a program that has only this module.
	module := &program.Module{Module: &backend.Module{Path: file.Path()}}
	listed := make([]*program.Variable, len(variables))
	for i, v := range variables {
		listed[i] = &program.Variable{Variable: v, Module: module}
	}
	image := newImage(file)
	for _, v := range program.Spell(listed) {
		described, err := describe(v, info, image)
		if err != nil {
			return nil, err
		}
		r.variables = append(r.variables, described)
	}
	r.imports = importsOf(info.Code.Accesses(), file)
	return r, mon.Context().Err()
}

func (r *Report) addFacts(facts []object.Fact) {
	r.facts, r.summary.Facts = facts, map[string]string{}
	for _, fact := range facts {
		if fact.Problem {
			r.summary.Problems = append(r.summary.Problems, fact.Value)
		} else {
			r.summary.Facts[fact.Key] = fact.Value
		}
	}
}

func describe(v program.Listed, info *debuginfo.Module, image *image) (variable, error) {
	described := variable{Name: v.Spelling, Size: v.Size, Located: v.Located, LocationAdvice: locationAdvice(v.Variable.Variable, info.File)}
	if v.Type != nil {
		described.Type = v.Type.String()
	}
	if v.Storage == debuginfo.ThreadLocal {
		described.Offset = &v.Offset
	}
	var accesses []access.Access
	if v.Symbol != nil {
		described.Symbol = v.Symbol.Name
		accesses = info.Code.AccessesTo(*v.Symbol)
	}
	described.accessSummary = summarizeAccesses(accesses, v.Storage == debuginfo.Emulated, info.File)

	env := &value.Env{Memory: image, Arch: info.File.Arch(), Symbolize: image.symbolize}
	data, err := image.initialBytes(v.Variable.Variable)
	if err == nil {
		t, _ := program.TypeOf(env, v.Variable)
		initial := value.FromBytes(env, t, data)
		if v.Storage == debuginfo.Computed {
			initial = program.EvaluateInitial(env, v.Variable, info.File.TLS())
		}
		described.Initial, err = render.Snapshot(initial, render.Options{MaxDepth: 3, MaxElements: 16})
	}
	described.InitialError = view.ErrorOf(err)
	if err == nil {
		described.Truncated = described.Initial.Cuts()
	} else {
		described.Initial = nil
	}
	guard, err := info.Guards.Of(v.Variable.Variable)
	if fault.CodeOf(err) == fault.Interrupted {
		return described, err
	}
	described.Constructed = guard != nil
	return described, nil
}

func locationAdvice(v *debuginfo.Variable, file object.File) string {
	flags := file.Arch().TLS.LocationFlags
	switch {
	case v.Located:
		return ""
	case v.Entry == nil:
		return "it has no debug information: compile with -g, or supply the debug file"
	case v.Storage == debuginfo.Emulated:
		return "DWARF cannot describe emulated TLS: compile with -fno-emulated-tls"
	case v.WrongOffset != nil:
		return "its DWARF location contradicts its symbol, as gcc's does with -gsplit-dwarf"
	case flags == "":
		return "unknown: the compiler gave it none, as it can under link-time optimisation"
	case strings.Contains(v.Entry.Unit.Producer, "clang"):
		return "clang 23 or later gives it one with " + flags
	default:
		return "gcc has no flag for it on " + file.Arch().Name + "; clang 23 or later has " + flags
	}
}

func importsOf(accesses []access.Access, file object.File) []imported {
	byName := map[string][]access.Access{}
	for _, a := range accesses {
		if a.Import != "" {
			byName[a.Import] = append(byName[a.Import], a)
		}
	}
	var imports []imported
	for name, accesses := range byName {
		imports = append(imports, imported{cxxname.Demangle(name), summarizeAccesses(accesses, false, file)})
	}
	slices.SortFunc(imports, func(a, b imported) int { return cmp.Compare(a.Name, b.Name) })
	return imports
}

// unknown stands for the model of a variable to which no access was found.
const unknown machine.Model = "unknown"

// An accessSummary is the TLS access models that code uses for a variable, and advice on cheaper ones.
type accessSummary struct {
	Models []machine.Model `json:"access"`
	// Lookup means that some access calls a function to find the variable.
	Lookup bool   `json:"lookup,omitempty"`
	Advice string `json:"access_advice,omitempty"`
}

func summarizeAccesses(accesses []access.Access, emulated bool, file object.File) accessSummary {
	var r accessSummary
	if emulated {
		r.Models = append(r.Models, machine.Emulated)
	}
	for _, a := range accesses {
		r.Models = append(r.Models, a.Model)
	}
	slices.Sort(r.Models)
	r.Models = slices.Compact(r.Models)
	if len(r.Models) == 0 {
		r.Models = []machine.Model{unknown}
	}

	const static = "-ftls-model=initial-exec avoids the call, if the library is loaded at start-up or its TLS is small"
	uses := func(model machine.Model) bool { return slices.Contains(r.Models, model) }
	switch {
	case uses(machine.Emulated):
		r.Advice = "each access calls __emutls_get_address; -fno-emulated-tls avoids the call"
	case uses(machine.GeneralDynamic) || uses(machine.LocalDynamic):
		r.Advice = "each access calls __tls_get_addr; " + static + "; -mtls-dialect=" + file.Arch().TLS.DescriptorDialect + " makes it cheaper"
	case uses(machine.Descriptor):
		r.Advice = "each access calls through a TLS descriptor; " + static
	}
	r.Lookup = r.Advice != ""
	if native, ok := file.(*elffile.File); ok && r.Lookup && !uses(machine.Emulated) && native.Type() == elf.ET_REL {
		r.Advice += "; so does linking this object into an executable"
	}
	return r
}
