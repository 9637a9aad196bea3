package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// The GNU extensions for call sites, used before DWARF 5.
const (
	tagGNUCallSite          dwarf.Tag  = 0x4109
	attrGNUCallSiteValue    dwarf.Attr = 0x2111
	attrGNUCallSiteTarget   dwarf.Attr = 0x2113
	attrGNUTailCall         dwarf.Attr = 0x2115
	attrGNUAllTailCallSites dwarf.Attr = 0x2116
	attrGNUAllCallSites     dwarf.Attr = 0x2117
)

// CallSite is a DW_TAG_call_site entry, in which an optimizing compiler describes one call.
type CallSite struct{ *die.Entry }

// Argument is one value that a call passes.
type Argument struct {
	// Location names the register. If there is none, Parameter is the entry of the callee's parameter.
	Location  []byte
	Parameter *die.Entry
	// Value is an expression for the caller's frame.
	Value []byte
}

// CallSiteAt returns the call in a function that returns to an address.
func CallSiteAt(function *die.Entry, returnPC uint64) (CallSite, bool, error) {
	return findCallSite(function, 0, func(site CallSite) bool {
		pc, _ := site.Uint(site.either(dwarf.AttrCallReturnPC, dwarf.AttrLowpc))
		return pc == returnPC && !site.isTail()
	})
}

// MakesNoTailCalls reports whether DWARF guarantees that a function makes no tail call. Through tail calls, it
// could be entered again with other arguments.
func MakesNoTailCalls(function *die.Entry) (bool, error) {
	complete := []dwarf.Attr{dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls, attrGNUAllCallSites, attrGNUAllTailCallSites}
	if !slices.ContainsFunc(complete, function.Flag) {
		return false, nil
	}
	_, found, err := findCallSite(function, 0, CallSite.isTail)
	return !found && err == nil, err
}

func findCallSite(block *die.Entry, depth int, wanted func(CallSite) bool) (CallSite, bool, error) {
	if depth > maxScopeDepth {
		return CallSite{}, false, block.Errorf("blocks are nested more than %d deep", maxScopeDepth)
	}
	for child, err := range block.Children() {
		if err != nil {
			return CallSite{}, false, err
		}
		switch child.Tag {
		case dwarf.TagCallSite, tagGNUCallSite:
			if site := (CallSite{child}); wanted(site) {
				return site, true, nil
			}
		case dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine:
			if site, found, err := findCallSite(child, depth+1, wanted); found || err != nil {
				return site, found, err
			}
		}
	}
	return CallSite{}, false, nil
}

func (s CallSite) either(standard, gnu dwarf.Attr) dwarf.Attr {
	if s.Has(standard) {
		return standard
	}
	return gnu
}

func (s CallSite) isTail() bool { return s.Flag(s.either(dwarf.AttrCallTailCall, attrGNUTailCall)) }

// Target returns the expression for the address that an indirect call went to, or nil.
func (s CallSite) Target() []byte {
	target, _ := s.Block(s.either(dwarf.AttrCallTarget, attrGNUCallSiteTarget))
	return target
}

// Calls reports whether a call site of this module calls the function at an address in callee.
func (fs *Functions) Calls(site CallSite, callee *Functions, address uint64) (bool, error) {
	origin, err := site.Follow(site.either(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin))
	if origin == nil {
		return false, err
	}
	if ranges, err := origin.Ranges(); len(ranges) > 0 || err != nil {
		return err == nil && fs == callee && ranges[0][0] == address, err
	}
	// A function's clones share its declaration and take other arguments, so the symbol must decide.
	origin, err = origin.Merged()
	if err != nil {
		return false, err
	}
	symbols := callee.file.Symbols().Named(cmp.Or(origin.LinkageName(), origin.String(dwarf.AttrName)))
	return slices.ContainsFunc(symbols, func(s object.Symbol) bool { return s.Value == address }), origin.Err()
}

// Arguments returns the arguments whose values can still be computed during the call.
func (s CallSite) Arguments() ([]Argument, error) {
	var arguments []Argument
	for child, err := range s.Children() {
		if err != nil {
			return nil, err
		}
		var argument Argument
		passed := CallSite{child}
		argument.Location, _ = passed.Block(dwarf.AttrLocation)
		argument.Value, _ = passed.Block(passed.either(dwarf.AttrCallValue, attrGNUCallSiteValue))
		argument.Parameter, err = passed.Follow(passed.either(dwarf.AttrCallParameter, dwarf.AttrAbstractOrigin))
		if err != nil {
			return nil, err
		}
		if len(argument.Value) > 0 {
			arguments = append(arguments, argument)
		}
	}
	return arguments, nil
}
