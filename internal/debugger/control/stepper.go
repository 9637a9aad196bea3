package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	// longestJump is more instructions than any longjmp takes.
	longestJump = 2000
)

// A stepper moves one thread forward. Its methods return nil if the thread reached its destination, and a Stop if
// something else happened first.
type stepper struct {
	*Controller
	ctx context.Context
	tid int
	// cfa, if not 0, marks the frame whose line is being stepped, wherever its stack pointer is.
	cfa uint64
}

// stepThread runs one step of the selected thread.
func (c *Controller) stepThread(ctx context.Context, step func(m stepper, frame int) (*Stop, error)) (*Stop, error) {
	return c.withBreakpoints(ctx, func() (*Stop, error) {
		tid := c.session.Thread
		if c.session.Origin != (stack.Origin{}) { // only the thread's own stack runs
			c.session.Select(tid)
		}
		c.runner().ReportExit(tid)
		defer c.runner().ReportExit(0)
		return step(stepper{Controller: c, ctx: ctx, tid: tid}, c.session.Frame)
	})
}

func (m stepper) stepped() *Stop { return &Stop{Reason: Stepped, Thread: backend.Thread{ID: m.tid}} }

func (m stepper) registers() (*machine.Registers, error) {
	return m.session.Target.Registers.Registers(m.tid)
}

// physical returns a frame, counting only those that are not inlined.
func (m stepper) physical(number int) (unwind.Frame, error) {
	m.session.Stacks.Forget()
	frames, err := m.session.Stacks.Physical(m.tid, number+1)
	switch {
	case len(frames) > number:
		return frames[number], nil
	case err != nil:
		return unwind.Frame{}, fmt.Errorf("the caller cannot be found, so use `step-instruction` or a breakpoint: %w", err)
	}
	return unwind.Frame{}, fault.Failed.Errorf("this is the outermost frame of thread %d, so there is no caller to return to; use `start` or `continue`", m.tid)
}

func (m stepper) stackPointer(frame unwind.Frame) uint64 {
	sp, _ := frame.Word(m.session.Target.Arch().SP)
	return sp
}

// next returns the registers and the instruction that the thread runs next.
func (m stepper) next() (*machine.Registers, disasm.Instruction, error) {
	registers, err := m.registers()
	if err != nil {
		return nil, disasm.Instruction{}, err
	}
	instruction, err := m.instructionAt(registers.NextPC())
	return registers, instruction, err
}

// instruction runs one. The other threads run too if it is a system call, which may wait for them.
func (m stepper) instruction() (*Stop, error) {
	if registers, instruction, err := m.next(); err == nil && instruction.Flow == disasm.SystemCall {
		// The call that ends a signal handler does not come back.
		if frame, err := m.physical(0); err != nil || !frame.Signal {
			return m.returnTo(instruction.End(), registers.SP())
		}
	}
	for {
		event, pending := m.takePending(m.tid)
		var err error
		if !pending {
			event, err = m.runner().StepInstruction(m.ctx, m.tid)
			if err != nil {
				return nil, err
			}
		}
		if event.Reason == backend.Stepped {
			registers, err := m.registers()
			if err != nil {
				return nil, err
			}
			return m.onAddress(m.tid, registers.PC())
		}
		if stop, err := m.handle(event); stop != nil || err != nil || !pending && event.Reason == backend.AtWatchpoint {
			return stop, err
		}
	}
}

// returnTo runs until the thread is at addr with a stack pointer of at least sp, which skips recursive calls.
func (m stepper) returnTo(addr, sp uint64) (*Stop, error) {
	return m.runTo([]uint64{addr}, sp, func(frame unwind.Frame) bool { return m.stackPointer(frame) >= sp })
}

// leave runs until a frame, counting only those that are not inlined, is the innermost.
func (m stepper) leave(number int) (*Stop, error) {
	frame, err := m.physical(number)
	if err != nil {
		return nil, err
	}
	return m.returnTo(frame.PC, m.stackPointer(frame))
}

// runTo runs all threads until this one is at one of some addresses in the right frame, or until
// an exception or a longjmp has taken it to a frame whose stack pointer is floor or above.
func (m stepper) runTo(addresses []uint64, floor uint64, right func(unwind.Frame) bool) (*Stop, error) {
	catches, jumps := m.nonLocalExits(len(addresses))
	arrived, escaping := m.stepped(), m.stepped()
	var hit uint64
	for {
		stop, err := m.await(m.ctx, &runGoal{slices.Concat(addresses, catches, jumps), func(event backend.Stop) (*Stop, error) {
			if event.Thread != m.tid {
				return nil, nil
			}
			hit = event.Addr
			if !slices.Contains(addresses, hit) {
				return escaping, nil
			}
			if frame, err := m.physical(0); err != nil || !right(frame) {
				return nil, err
			}
			return arrived, nil
		}})
		switch {
		case stop == arrived:
			return nil, err
		case stop != escaping || err != nil:
			return stop, err
		case slices.Contains(catches, hit):
			stop, err = m.followCatch(floor)
		default:
			stop, err = m.followJump(floor)
		}
		if stop != nil || err != nil {
			return stop, err
		}
	}
}

// freeSlots returns how many more breakpoints can be set without writing to an attached process.
func (m stepper) freeSlots() int {
	if m.session.Relaunch != nil {
		return longestLine
	}
	used, debug := len(m.installed.addresses), m.session.Target.Arch().Debug
	for key, size := range m.installed.ranges {
		if key.thread == m.tid && debug.SharedRegisters {
			used += int(size+7) / 8
		}
	}
	return debug.Breakpoints - used
}

// nonLocalExits returns the functions through which a thread can leave a call without returning: exception
// handling and longjmp. It returns only as many as there are free breakpoints for.
func (m stepper) nonLocalExits(taken int) (catches, jumps []uint64) {
	room := m.freeSlots() - taken
	find := func(names ...string) (found []uint64) {
		for _, name := range names {
			for _, module := range m.session.Modules() {
				if addr := symbolIn(module, name); addr != 0 && room > 0 && !slices.Contains(found, addr) {
					found, room = append(found, addr), room-1
				}
			}
		}
		return found
	}
	catches = find("__cxa_begin_catch")
	return catches, find("__longjmp_chk", "longjmp", "_longjmp", "siglongjmp")
}

// followCatch takes the thread from the start of __cxa_begin_catch into the handler that called
// it, unless that is below floor.
func (m stepper) followCatch(floor uint64) (*Stop, error) {
	handler, err := m.physical(1)
	if err != nil || m.below(handler, floor) {
		return nil, err
	}
	if stop, err := m.leave(1); stop != nil || err != nil {
		return stop, err
	}
	return m.unwound(), nil
}

// followJump steps through longjmp, since where it leads is encrypted, and stops unless that is below floor.
func (m stepper) followJump(floor uint64) (*Stop, error) {
	entry, err := m.registers()
	if err != nil {
		return nil, err
	}
	for range longestJump {
		registers, instruction, err := m.next()
		if err != nil {
			return nil, err
		}
		if stop, err := m.instruction(); stop != nil || err != nil {
			return stop, err
		}
		indirect := instruction.Flow == disasm.Return || instruction.Flow == disasm.Jump && instruction.Target == 0
		if indirect && registers.SP() >= entry.SP() {
			frame, err := m.physical(0)
			if err != nil || m.below(frame, floor) {
				return nil, err
			}
			// pthread_exit jumps to where the C library started the thread.
			if at := m.positionOf(frame.PC); !at.hasLines() && at.module == m.session.ModuleAt(entry.PC()) {
				return nil, nil
			}
			return m.unwound(), nil
		}
	}
	return nil, nil
}

// below reports whether a frame is inside the call that is being run through.
func (m stepper) below(frame unwind.Frame, floor uint64) bool {
	return m.stackPointer(frame) < floor && (m.cfa == 0 || frame.CFA < m.cfa)
}

func (m stepper) unwound() *Stop {
	return &Stop{Reason: Stepped, Thread: backend.Thread{ID: m.tid}, Unwound: true}
}
