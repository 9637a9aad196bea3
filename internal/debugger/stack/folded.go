package stack

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

// maxFoldedCallers bounds a chain of folded functions in which each is told by its caller.
const maxFoldedCallers = 16

// foldedAt returns the functions that share the code at pc, if there are several.
func (w *Walker) foldedAt(pc uint64) []debuginfo.Candidate {
	m, info := w.program.InfoAt(pc)
	if info == nil {
		return nil
	}
	candidates, err := info.Functions.RunningAt(pc - m.Bias)
	_ = w.warn(m, err) // the caller meets an interruption again
	return candidates
}

// undecided returns the call that stands for any of several functions. It has no line and no variables.
func undecided(candidates []debuginfo.Candidate) debuginfo.Call {
	return debuginfo.Call{Name: debuginfo.AnyOf(debuginfo.CandidateNames(candidates))}
}

// choose finds out which of some folded functions a frame runs. The frame is described as the one that DWARF puts there.
func (w *Walker) choose(f *Frame, callers []unwind.Frame, candidates []debuginfo.Candidate, depth int) (debuginfo.Candidate, bool, error) {
	chosen, ok, err := w.chooseByCaller(f, callers, candidates, depth)
	if ok || interrupted(err) {
		return chosen, ok, err
	}
	chosen, ok = w.chooseByObject(f, candidates)
	return chosen, ok, w.program.Monitor.Context().Err()
}

// chooseByCaller asks the caller's description of the call.
func (w *Walker) chooseByCaller(f *Frame, callers []unwind.Frame, candidates []debuginfo.Candidate, depth int) (debuginfo.Candidate, bool, error) {
	if len(callers) == 0 {
		longer, _ := w.Physical(f.thread, f.Physical+2) // there may be no caller
		callers = longer[min(f.Physical+1, len(longer)):]
	}
	if len(callers) == 0 || depth == maxFoldedCallers {
		return debuginfo.Candidate{}, false, nil
	}
	frames, err := w.describe(f.thread, f.Physical+1, callers, depth+1)
	if err != nil {
		return debuginfo.Candidate{}, false, err
	}
	caller := frames[0]
	if caller.function == nil || caller.Guessed || caller.borrowed {
		return debuginfo.Candidate{}, false, nil
	}
	site, found, err := debuginfo.CallSiteAt(caller.function, caller.PC-caller.Module.Bias)
	if !found {
		return debuginfo.Candidate{}, false, err
	}
	return debuginfo.Callee(site, candidates)
}

// chooseByObject tells virtual functions apart by the class of `this`.
func (w *Walker) chooseByObject(f *Frame, candidates []debuginfo.Candidate) (debuginfo.Candidate, bool) {
	target := w.program.Target
	locals, _ := f.Call.Locals() // without them, the frame stays undecided
	i := slices.IndexFunc(locals, func(local debuginfo.Local) bool { return local.Name == "this" })
	if i < 0 || target.Pauser != nil && !target.Pauser.Paused() {
		return debuginfo.Candidate{}, false
	}
	env := &value.Env{Memory: target, Arch: target.Arch()}
	object, errThis := reader{f, env, maxIndirection}.read(locals[i].Entry).Deref()
	if errThis != nil {
		return debuginfo.Candidate{}, false
	}
	vtable, errVtable := object.Part(env.SizeType(), 0).Uint()
	dynamic, errClass := w.program.DynamicType(vtable)
	if dynamic == nil || cmp.Or(errVtable, errClass) != nil {
		return debuginfo.Candidate{}, false
	}
	var possible []debuginfo.Candidate
	for _, c := range candidates {
		if class, _ := f.info.Functions.ClassOf(c); class == nil || value.DerivesFrom(dynamic, class) {
			possible = append(possible, c)
		}
	}
	if len(possible) != 1 {
		return debuginfo.Candidate{}, false
	}
	return possible[0], true
}
