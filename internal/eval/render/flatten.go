package render

import (
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxBases bounds a class hierarchy, which damaged debug info can make circular.
const maxBases = 4096

// flattening is the state of flattening one object.
type flattening struct {
	visited int
	virtual []string // the virtual bases seen, which appear only once
}

// flatten lists an object's fields together with those of its bases and anonymous members.
// A base stays one member if a printer presents it, or if any of its names is taken.
func (r *reader) flatten(v value.Value, state *flattening) ([]value.Member, error) {
	state.visited++
	if state.visited > maxBases {
		return nil, fault.Unsupported.Errorf("the base classes of %s are circular or too many", v.Type)
	}
	members, err := v.Members()
	if err != nil || !slices.ContainsFunc(members, func(m value.Member) bool { return m.Base || m.Name == "" || m.Artificial }) {
		return members, err
	}
	groups := make([][]value.Member, len(members))
	uses := map[string]int{}
	for i, member := range members {
		groups[i] = r.expand(member, state)
		for _, inner := range groups[i] {
			uses[inner.Name]++
		}
	}
	r.spend(v.Env(), 1)
	var flat []value.Member
	for i, member := range members {
		if member.Base && slices.ContainsFunc(groups[i], func(inner value.Member) bool { return uses[inner.Name] > 1 }) {
			flat = append(flat, member)
		} else {
			flat = append(flat, groups[i]...)
		}
	}
	return flat, nil
}

// expand returns the members that stand for one in a flattened object.
func (r *reader) expand(member value.Member, state *flattening) []value.Member {
	switch {
	case member.Artificial && !r.Raw, member.Virtual && slices.Contains(state.virtual, member.Name):
		return nil
	case member.Name == "" && !value.IsRecord(member.Value.Type):
		return nil // a bitfield that only pads
	case member.Virtual:
		state.virtual = append(state.virtual, member.Name)
	}
	if member.Name == "" || member.Base && member.Value.View() == nil {
		if inner, err := r.flatten(member.Value, state); err == nil {
			return inner
		}
	}
	return []value.Member{member}
}

// Fields returns the members that Snapshot shows of a struct that no printer presents.
func Fields(v value.Value) ([]value.Member, error) { return (&reader{}).flatten(v, &flattening{}) }
