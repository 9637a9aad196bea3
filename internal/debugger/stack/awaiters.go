package stack

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/printers"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

const (
	maxAwaiters = 1 << 16
	// maxPromiseOffset is how far into a frame a promise, or a base class of it, is looked for.
	maxPromiseOffset = 512
	// maxPromiseParts bounds the members and bases of a promise, at all depths.
	maxPromiseParts = 4096
)

// awaiters walks from a coroutine to the one that awaits it, and so on.
func (w *Walker) awaiters(tid int) walk {
	result := walk{ended: true, coroutines: map[int]*Frame{}}
	address, skip := w.start.Address, false
	if address == 0 {
		running, err := w.innermostBody(tid)
		if err != nil {
			return walk{err: err}
		}
		result.frames, _ = w.own.Physical(tid, running.Physical+1)
		address, skip = running.address, true
	}
	seen := map[uint64]bool{}
	for address != 0 {
		switch {
		case seen[address]:
			result.err = fault.Unreadable.Errorf("the coroutines await each other: the chain leads back to the one at %#x", address)
		case len(seen) == maxAwaiters:
			result.err = fault.Unsupported.Errorf("the chain has more than %d coroutines", maxAwaiters)
		}
		result.err = cmp.Or(result.err, w.program.Monitor.Context().Err())
		if result.err != nil {
			break
		}
		seen[address] = true
		frame, err := w.Coroutine(tid, address)
		if err != nil {
			result.err = err
			break
		}
		if !skip {
			result.frames = append(result.frames, frame.Frame)
		}
		result.coroutines[len(result.frames)-1], skip = frame, false
		address, result.err = w.awaiterOf(frame.Coroutine)
	}
	return result
}

func (w *Walker) innermostBody(tid int) (body, error) {
	frames, err := w.own.Physical(tid, All)
	if len(frames) == 0 {
		return body{}, err
	}
	bodies, err := w.own.bodiesIn(threadStack{tid, frames}, nil)
	switch {
	case err != nil:
		return body{}, err
	case len(bodies) == 0:
		return body{}, fault.NoSymbol.Errorf("thread %d is not running a coroutine; name a handle", tid)
	case bodies[0].address == 0:
		return body{}, fault.OptimizedOut.Errorf("the address of the frame of the coroutine %s is optimized out; name its handle", bodies[0].Function)
	}
	return bodies[0], nil
}

// expandAwaiter is expand for a walk of awaiters, which may start with the thread's own frames.
func (w *Walker) expandAwaiter(tid, position int) ([]Frame, error) {
	known := w.walks[tid]
	coroutine := known.coroutines[position]
	if w.start.Address != 0 || known.coroutines[position-1] != nil {
		return []Frame{*coroutine}, nil
	}
	frames, err := w.own.expand(tid, position, known.frames[position:])
	if coroutine != nil {
		frames = append(frames[:max(len(frames)-coroutine.Depth, 0)], *coroutine)
	}
	return frames, err
}

// awaiterOf returns the frame of the one other coroutine that a promise refers to, or 0 if there is none.
func (w *Walker) awaiterOf(c *Coroutine) (uint64, error) {
	env := w.plainEnv()
	env.Printers = printers.Builtin()
	var frames []uint64
	var names []string
	pending := []value.Member{{Value: c.Promise(env)}}
	for i := 0; i < min(len(pending), maxPromiseParts); i++ {
		address, parts, err := w.referentOf(pending[i].Value)
		if err != nil {
			return 0, err
		}
		for _, part := range parts {
			if part.Base {
				part.Name = ""
			}
			part.Name = strings.Trim(pending[i].Name+"."+part.Name, ".")
			pending = append(pending, part)
		}
		if address != 0 && address != c.Address && !slices.Contains(frames, address) {
			frames, names = append(frames, address), append(names, pending[i].Name)
		}
	}
	switch len(frames) {
	case 0:
		return 0, nil
	case 1:
		return frames[0], nil
	}
	return 0, fault.Ambiguous.Errorf("the promise of %s refers to several coroutines, in %s; name the handle of the one that awaits it",
		c.code.Call.Name, strings.Join(names, " and "))
}

// referentOf returns the frame that a part of a promise refers to, or else the parts that it consists of.
func (w *Walker) referentOf(v value.Value) (frame uint64, parts []value.Member, err error) {
	if address, isHandle, err := printers.HandleAddress(v); isHandle {
		if err != nil || address == 0 || w.IsNoop(address) {
			return 0, nil, err
		}
		return address, nil, nil
	}
	switch view := v.View().(type) {
	case nil:
	case value.Wrapper:
		if view.Empty == "" {
			parts = []value.Member{{Value: view.Held}}
		}
		return 0, parts, nil
	case value.Record:
		return 0, view.Fields, nil
	default:
		return 0, nil, nil
	}
	switch v.Kind() {
	case ctype.Struct:
		parts, _ = v.Members() // a class that is only declared is passed over
	case ctype.Pointer, ctype.Reference:
		address, err := v.Part(v.Env().SizeType(), 0).Uint()
		if err != nil || address == 0 {
			return 0, nil, err
		}
		var c *Coroutine
		if pointee := v.Type.Underlying().Elem; pointee.Underlying().Kind == ctype.Void {
			c, _ = w.identify(address)
		} else {
			c, _ = w.promiseAt(address, pointee)
		}
		if c != nil {
			return c.Address, nil, nil
		}
	}
	return 0, parts, nil
}

// IsNoop reports whether a frame is that of std::noop_coroutine, which has one function for resuming and destroying.
func (w *Walker) IsNoop(address uint64) bool {
	header, err := w.words(address, 2)
	return err == nil && header[0] == header[1] && w.program.ModuleAt(header[0]) != nil && w.program.ModuleAt(address) != nil
}

// FrameOf returns the address of the frame that a handle, a promise, a pointer to either, or an address stands for.
func (w *Walker) FrameOf(v value.Value) (uint64, error) {
	// A printer of the user's may present a promise as anything.
	env := w.plainEnv()
	env.Printers = printers.Builtin()
	v, view, err := v.In(env).Unwrap()
	if err != nil {
		return 0, err
	}
	if wrapper, empty := view.(value.Wrapper); empty {
		return 0, fault.Unreadable.Errorf("%w: the value is %s", ErrNoCoroutine, wrapper.Empty)
	}
	if v.Kind() == ctype.Pointer && value.IsRecord(v.Type.Underlying().Elem) {
		v, err = v.Deref()
		if err != nil {
			return 0, err
		}
	}
	address, isHandle, err := printers.HandleAddress(v)
	switch {
	case isHandle:
	case v.Kind() == ctype.Pointer || value.IsInteger(v.Type):
		address, err = v.Uint()
	case v.Kind() == ctype.Struct:
		return w.frameOfObject(v)
	default:
		err = fault.Syntax.Errorf("a %s is not a coroutine's handle, promise or address", v.Type)
	}
	if err == nil && address == 0 {
		err = fault.Unreadable.Errorf("%w: the handle is null", ErrNoCoroutine)
	}
	return address, err
}

// frameOfObject takes a promise, or an object that holds one handle, as a task does.
func (w *Walker) frameOfObject(v value.Value) (uint64, error) {
	if address, inMemory := v.Address(); inMemory {
		if c, err := w.promiseAt(address, v.Type); err != nil {
			return 0, err
		} else if c != nil {
			return c.Address, nil
		}
	}
	if members, _ := v.Members(); len(members) == 1 {
		if address, _, err := printers.HandleAddress(members[0].Value); address != 0 || err != nil {
			return address, err
		}
	}
	return 0, fault.Unreadable.Errorf("%w holds this %s as its promise", ErrNoCoroutine, v.Type)
}

// promiseAt returns the coroutine whose promise, or a base of whose promise, is the object of a type at an address; or nil.
func (w *Walker) promiseAt(address uint64, t *ctype.Type) (*Coroutine, error) {
	for offset := uint64(debuginfo.CoroutineHeader); offset <= maxPromiseOffset && t.Underlying().Kind == ctype.Struct; offset += wordSize {
		c, err := w.identify((address - offset) &^ (wordSize - 1))
		if interrupted(err) || errors.Is(err, fault.MissingFile) && offset == debuginfo.CoroutineHeader {
			return nil, err
		}
		if c != nil {
			if !hasBaseAt(c.code.Promise, t, address-c.Address-c.code.PromiseAt, 0) {
				break
			}
			return c, nil
		}
	}
	return nil, nil
}

// hasBaseAt reports whether a class is another, or has that as a base, at an offset.
func hasBaseAt(class, base *ctype.Type, offset uint64, depth int) bool {
	if offset == 0 && value.SameType(class, base) {
		return true
	}
	body, err := class.Definition()
	return err == nil && depth < maxIndirection && slices.ContainsFunc(body.Bases, func(b ctype.Base) bool {
		return b.Locate == nil && b.Offset <= offset && hasBaseAt(b.Type, base, offset-b.Offset, depth+1)
	})
}
