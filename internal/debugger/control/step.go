package control

import (
	"context"
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

const (
	// longestLine bounds the instructions that are searched for a line's exits.
	longestLine = 4096
	// longestTrampoline is more instructions than a PLT entry and the loader's trampoline take.
	longestTrampoline = 200
)

// Next runs the selected frame to its next line, over any calls.
func (c *Controller) Next(ctx context.Context) (*Stop, error) { return c.stepLine(ctx, over) }

// Step is like Next, but stops in a function that is called, if that has lines.
func (c *Controller) Step(ctx context.Context) (*Stop, error) { return c.stepLine(ctx, into) }

// StepOut runs until the selected frame has returned.
func (c *Controller) StepOut(ctx context.Context) (*Stop, error) { return c.stepLine(ctx, out) }

// StepInstruction runs one instruction of the selected thread.
func (c *Controller) StepInstruction(ctx context.Context) (*Stop, error) {
	return c.stepThread(ctx, func(m stepper, _ int) (*Stop, error) {
		if stop, err := m.instruction(); stop != nil || err != nil {
			return stop, err
		}
		return m.stepped(), nil
	})
}

type direction int

const (
	over direction = iota
	into
	out
)

// A lineStep is a step from one line of one call, which may be inlined.
type lineStep struct {
	stepper
	direction direction
	origin    position // cut off at that call
	file      string
	line      int
}

func (c *Controller) stepLine(ctx context.Context, d direction) (*Stop, error) {
	return c.stepThread(ctx, func(m stepper, number int) (*Stop, error) {
		frame, err := c.session.Stacks.Frame(m.tid, number)
		if err == nil && d == into && frame.Physical > 0 {
			frame, err = c.session.Stacks.Frame(m.tid, 0)
		}
		if err != nil {
			return nil, err
		}
		s := &lineStep{stepper: m, direction: d, origin: c.positionOf(frame.LookupPC), file: frame.File, line: frame.Line}
		if !s.origin.hasLines() || d == out && !frame.Inlined {
			return s.finish(frame.Physical, d == out)
		}
		depth := min(frame.Depth, len(s.origin.calls))
		if d == into && depth < len(s.origin.calls) {
			return s.stopIn(s.origin, depth+1), nil // the inlined call begins at this very instruction
		}
		if frame.Folded { // the step follows the lines of the function that DWARF puts here
			s.file, s.line = s.origin.lineIn(depth)
		}
		s.origin.calls, s.cfa = s.origin.calls[:depth], frame.CFA
		if frame.Physical == 0 {
			return s.run(false)
		}
		if stop, err := s.leave(frame.Physical); stop != nil || err != nil {
			return stop, err
		}
		return s.run(true)
	})
}

// run advances the thread until it has reached another line, or left the function.
func (s *lineStep) run(moved bool) (*Stop, error) {
	seen := map[uint64]bool{}
	for ; ; moved = true {
		registers, instruction, err := s.next()
		if err != nil {
			return nil, err
		}
		pc := instruction.Address
		at := s.positionOf(pc)
		var stop *Stop
		if at.commonDepth(s.origin) == 0 {
			stop, err = s.leftFunction()
		} else if end := s.endAt(at); end != nil && moved {
			return end, nil
		} else {
			stop, err = s.advance(instruction, registers.SP(), seen[pc])
		}
		if stop != nil || err != nil {
			return stop, err
		}
		seen[pc] = true
	}
}

// endAt returns the stop, if a position in the same function ends the step.
func (s *lineStep) endAt(at position) *Stop {
	shared := at.commonDepth(s.origin)
	left := shared < len(s.origin.calls)
	_, starts := at.statementIn(shared)
	inner := slices.ContainsFunc(at.statements, func(statement debuginfo.Statement) bool { return statement.Depth > shared })
	file, line := at.lineIn(shared)
	switch {
	case !starts && !inner, !left && s.direction == out:
		return nil
	case left || line != 0 && (line != s.line || file != s.file):
		return s.stopIn(at, shared)
	case inner && s.direction == into:
		return s.stopIn(at, shared+1)
	}
	return nil
}

// stopIn returns a stop in the call at a depth.
func (m stepper) stopIn(at position, depth int) *Stop {
	stop := m.stepped()
	stop.frame = len(at.calls) - depth
	stop.file, stop.line = at.lineIn(depth)
	return stop
}

// advance runs to the line's exits if it can, since that lets the other threads run too. Otherwise it steps one
// instruction, unless the thread is in a loop, where it may be waiting for them.
func (s *lineStep) advance(instruction disasm.Instruction, sp uint64, looping bool) (*Stop, error) {
	const slotsForNonLocalExits = 2
	exits := s.exits(instruction)
	if len(exits) > 0 && s.cfa != 0 && (looping || len(exits)+slotsForNonLocalExits <= s.freeSlots()) {
		return s.runTo(exits, sp, func(frame unwind.Frame) bool { return frame.CFA >= s.cfa })
	}
	if instruction.Flow == disasm.Call && s.direction != into {
		return s.returnTo(instruction.End(), sp)
	}
	if stop, err := s.instruction(); stop != nil || err != nil {
		return stop, err
	}
	switch instruction.Flow {
	case disasm.Return:
		return s.afterReturn()
	case disasm.Call:
		if stop, err := s.enter(); stop != nil || err != nil {
			return stop, err
		}
		return s.returnTo(instruction.End(), sp)
	default:
		return nil, nil
	}
}

// exits follows the control flow from an instruction, and returns the addresses where the step ends or where the
// next instruction is known only at run time. It returns none if that holds for the first instruction.
func (s *lineStep) exits(first disasm.Instruction) (exits []uint64) {
	seen, queue := map[uint64]bool{first.Address: true}, s.successors(first)
	for len(queue) > 0 {
		addr := queue[0]
		queue = queue[1:]
		if seen[addr] {
			continue
		}
		seen[addr] = true
		instruction, err := s.instructionAt(addr)
		if err != nil {
			return nil
		}
		at, following := s.positionOf(addr), s.successors(instruction)
		if at.commonDepth(s.origin) == 0 || s.endAt(at) != nil || following == nil || len(seen) > longestLine {
			exits = append(exits, addr)
		} else {
			queue = append(queue, following...)
		}
	}
	return exits
}

// successors returns nil for an instruction that has to be stepped.
func (s *lineStep) successors(i disasm.Instruction) []uint64 {
	switch {
	case i.Flow == disasm.Onward, i.Flow == disasm.SystemCall, i.Flow == disasm.Call && s.direction != into:
		return []uint64{i.End()}
	case i.Flow == disasm.Branch && i.Target != 0:
		return []uint64{i.End(), i.Target}
	case i.Flow == disasm.Jump && i.Target != 0:
		return []uint64{i.Target}
	}
	return nil
}

// leftFunction handles a thread that has left the function without a call or a return: for a signal handler, or by
// a tail call.
func (s *lineStep) leftFunction() (*Stop, error) {
	here, err := s.physical(0)
	if err != nil {
		return nil, err
	}
	caller, err := s.physical(1)
	switch {
	case err != nil:
		return s.stepped(), nil
	case caller.Signal && here.CFA != s.cfa:
		return s.leave(2)
	case s.direction == into:
		if stop, err := s.enter(); stop != nil || err != nil {
			return stop, err
		}
	}
	if stop, err := s.returnTo(caller.PC, s.stackPointer(caller)); stop != nil || err != nil {
		return stop, err
	}
	return s.afterReturn()
}

// enter follows a call through the PLT and the loader. It stops in the function if that has
// lines, and otherwise returns nil while the thread is still inside the call.
func (s *lineStep) enter() (*Stop, error) {
	loadEvent, _ := s.session.Target.CLibrary.LoadEvent()
	loader := s.session.ModuleAt(loadEvent)
	for range longestTrampoline {
		registers, instruction, err := s.next()
		if err != nil {
			return nil, err
		}
		at := s.positionOf(instruction.Address)
		_, symbol, named := s.session.SymbolAt(instruction.Address)
		var stop *Stop
		switch inLoader := loader != nil && at.module == loader && s.origin.module != loader; {
		case at.hasLines() && !inLoader:
			return s.passPrologue(instruction.Address)
		case named && symbol.Size > 0 && !inLoader, instruction.Flow == disasm.Return, instruction.Flow == disasm.SystemCall:
			return nil, nil
		case instruction.Flow == disasm.Call:
			stop, err = s.returnTo(instruction.End(), registers.SP())
		default:
			stop, err = s.instruction()
		}
		if stop != nil || err != nil {
			return stop, err
		}
	}
	return nil, nil
}

// passPrologue returns nil for a function whose body turns out to have no line.
func (m stepper) passPrologue(entry uint64) (*Stop, error) {
	body, err := m.bodySite(entry)
	if err != nil || body.Line == 0 {
		return nil, err // a compiler-generated function, such as a TLS initializer
	}
	if body.Address == entry {
		return body.stop(Stepped, m.tid), nil
	}
	caller, err := m.physical(1)
	if err != nil {
		return m.stepped(), nil
	}
	// A function may return early, without setting up its frame.
	stop, err := m.runTo([]uint64{body.Address, caller.PC}, m.stackPointer(caller), func(unwind.Frame) bool { return true })
	if stop != nil || err != nil {
		return stop, err
	}
	if registers, err := m.registers(); err != nil || registers.PC() != body.Address {
		return m.stepped(), err
	}
	return body.stop(Stepped, m.tid), nil
}
