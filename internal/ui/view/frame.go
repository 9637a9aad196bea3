package view

import (
	"cmp"
	"fmt"

	"github.com/tlv/tlv/internal/debugger/stack"
)

// Frame is a place in the code, as results show it.
type Frame struct {
	PC         Hex      `json:"pc"`
	Function   string   `json:"function,omitempty"`
	File       string   `json:"file,omitempty"`
	Line       int      `json:"line,omitempty"`
	Module     string   `json:"module,omitempty"`
	Candidates []string `json:"candidates,omitempty"`
	Inlined    bool     `json:"inlined,omitempty"`
	Signal     bool     `json:"signal,omitempty"`
	Guessed    bool     `json:"guessed,omitempty"`
	// Address and State are those of a coroutine's frame.
	Address Hex    `json:"address,omitempty"`
	State   string `json:"state,omitempty"`
}

// FrameAt returns the record of an address.
func FrameAt(pc uint64, place stack.Place) Frame {
	record := Frame{PC: Hex(pc), Function: place.Function, File: place.File, Line: place.Line, Candidates: place.Candidates}
	if place.Module != nil {
		record.Module = place.Module.Label
	}
	return record
}

// FrameOf returns the record of a stack frame.
func FrameOf(frame stack.Frame) Frame {
	record := FrameAt(frame.PC, frame.Place)
	record.Inlined, record.Signal, record.Guessed = frame.Inlined, frame.Signal, frame.Guessed
	if c := frame.Coroutine; c != nil {
		record.Address, record.State = Hex(c.Address), c.State
	}
	return record
}

// FunctionName is never empty.
func (f Frame) FunctionName() string {
	if f.Signal {
		return "<signal handler called>"
	}
	return cmp.Or(f.Function, "??")
}

// Where returns the function and its line, or failing that its module.
func (f Frame) Where() string {
	switch {
	case f.Line != 0 && !f.Signal:
		return fmt.Sprintf("%s at %s:%d", f.FunctionName(), f.File, f.Line)
	case f.Module != "":
		return f.FunctionName() + " from " + f.Module
	default:
		return f.FunctionName()
	}
}
