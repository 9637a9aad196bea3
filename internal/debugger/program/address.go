package program

import (
	"fmt"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/backend"
)

// Address returns where a thread's copy of a variable is. The trail may be nil.
func (p *Program) Address(v *Variable, tid int, trail *backend.Trail) (uint64, error) {
	if v.isErrno {
		return p.Target.CLibrary.Errno(tid, trail)
	}
	if trail != nil {
		p.explainOrigin(v, trail)
	}
	switch v.Storage {
	case debuginfo.Unavailable:
		return 0, fmt.Errorf("%s: %w", v.Path(), v.Reason)
	case debuginfo.Constant, debuginfo.Computed:
		if v.PerThread() {
			if _, err := p.Target.Block(tid, v.Module.Module, trail); err != nil {
				return 0, err
			}
		}
		return 0, fault.OptimizedOut.Errorf("%s has a value, but no address", v.Path())
	case debuginfo.Emulated:
		if p.Target.CLibrary == nil {
			return 0, fault.Unsupported.Errorf("%s uses emulated TLS, which this kind of target lacks", v.Path())
		}
		return p.Target.CLibrary.Emulated(tid, v.Module.Module, v.Module.Bias+v.Offset, trail)
	}
	context := &dwarfeval.Context{Format: dwarfeval.Format{AddressSize: p.Target.Arch().PointerSize}}
	if v.Located {
		context.Format = debuginfo.FormatOf(v.Entry.Unit)
	}
	if trail != nil {
		trail.Addf("expression", "%s", dwarfeval.Sprint(v.Location, context.Format))
	}
	var missing error // the bare reason, without the evaluator's position in the expression
	context.Bias = v.Module.Bias
	context.TLSAddress = func(offset uint64) (uint64, error) {
		block, err := p.Target.Block(tid, v.Module.Module, trail)
		missing = err
		return block + offset, err
	}
	address, err := context.Value(v.Location)
	if missing != nil {
		return 0, missing
	}
	return address, err
}

// Context returns an evaluation context for a thread, in the unit and module of an entry.
func (p *Program) Context(base *dwarfeval.Context, m *Module, tid int) *dwarfeval.Context {
	base.Memory, base.Bias = p.Target, m.Bias
	base.TLSAddress = func(offset uint64) (uint64, error) {
		block, err := p.Target.Block(tid, m.Module, nil)
		return block + offset, err
	}
	return base
}

func (p *Program) explainOrigin(v *Variable, trail *backend.Trail) {
	if v.Interposed != nil {
		trail.Addf("binding", "%s uses the definition in %s, which comes first in the lookup order", v.Interposed.Label, v.Module.Label)
	}
	what := "offset"
	switch v.Storage {
	case debuginfo.ThreadLocal:
	case debuginfo.Emulated:
		what = "control object"
	case debuginfo.Static:
		what = "file address"
		defer trail.Addf("load bias", "%#x, of %s", v.Module.Bias, v.Module.Label)
	default:
		return
	}
	source := "from DWARF"
	switch {
	case v.Symbol == nil:
	case v.Located:
		source += ", confirmed by the symbol " + v.Symbol.Name
	case v.WrongOffset != nil:
		source = fmt.Sprintf("from the symbol %s; DWARF says %#x, which is wrong", v.Symbol.Name, *v.WrongOffset)
	case v.Storage == debuginfo.Emulated:
		source = "from the symbol __emutls_v." + v.Symbol.Name
	case v.Interposed != nil:
		source = "from the symbol " + v.Symbol.Name
	default:
		source = "from the symbol " + v.Symbol.Name + ", since DWARF gives no location"
	}
	trail.Addf(what, "%#x in %s, %s", v.Offset, v.Module.Label, source)
}
