package inspect

import (
	"debug/elf"
	"slices"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
)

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
