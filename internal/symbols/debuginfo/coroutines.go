package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/machine/disasm"
)

// CoroutineHeader is the size of the two pointers that start a coroutine's frame: to its resume and destroy functions.
const CoroutineHeader = 16

// The names that the compilers give to the frame, in the functions that they make of a coroutine.
const (
	gccFrame   = "frame_ptr"    // a pointer to it
	clangFrame = "__coro_frame" // the frame itself
)

// Coroutines describes the frames of C++20 coroutines.
type Coroutines struct {
	functions *Functions
	byEntry   map[uint64]*Coroutine
}

// Coroutine is what all frames of one coroutine have in common.
type Coroutine struct {
	// Call is the function that was asked for, at its entry.
	Call      Call
	Entry     uint64
	Size      uint64
	Promise   *ctype.Type
	PromiseAt uint64
	// Index numbers the suspension point. Its Type is nil if the frame has none.
	Index ctype.Field

	functions   *Functions
	gcc         bool
	lastLine    int // of the body, from gcc
	fields      []ctype.Field
	promise     *die.Entry // clang's variable
	runs        map[run]disasm.Outcome
	suspensions map[uint64]*Suspension
}

// At returns the coroutine whose resume or destroy function starts at an address, or nil.
func (cs *Coroutines) At(entry uint64) (*Coroutine, error) {
	if known, ok := cs.byEntry[entry]; ok {
		return known, nil
	}
	c, err := cs.describe(entry)
	if err == nil {
		cs.byEntry[entry] = c
	}
	return c, err
}

func (cs *Coroutines) describe(entry uint64) (*Coroutine, error) {
	calls, err := cs.functions.CallsAt(entry)
	call := calls[len(calls)-1]
	if err != nil || len(call.Scopes) == 0 {
		return nil, err
	}
	function := call.Scopes[0]
	ranges, err := function.Ranges()
	if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] == entry }) {
		return nil, err
	}
	frame, promise, err := CoroutineVariables(function)
	if frame == nil {
		return nil, err
	}
	t, err := cs.functions.types.Of(frame)
	if err != nil {
		return nil, err
	}
	call.Scopes = call.Scopes[:1]
	c := &Coroutine{
		Call: call, Entry: entry, functions: cs.functions, gcc: frame.String(dwarf.AttrName) == gccFrame, promise: promise,
		runs: map[run]disasm.Outcome{}, suspensions: map[uint64]*Suspension{},
	}
	if t.Underlying().Kind == ctype.Pointer {
		t = t.Underlying().Elem
	}
	body, err := t.Definition()
	if err != nil {
		return nil, err
	}
	c.Size, c.fields = body.Size, body.Fields
	c.Index, _ = c.field("_Coro_resume_index", "__coro_index")
	c.lastLine = lineOfPointee(frame)
	if c.gcc && promise != nil && promise.Has(dwarf.AttrDeclLine) { // gcc's code can start on the last line
		c.Call.File, c.Call.Line = promise.DeclFile(), lineOf(Local{Entry: promise})
	}
	return c, c.findPromise()
}

// CoroutineVariables returns the variables by which a function describes a coroutine's frame and promise.
// The frame is nil if the function is not a coroutine's.
func CoroutineVariables(function *die.Entry) (frame, promise *die.Entry, err error) {
	variables, err := declaredIn(function)
	for _, variable := range variables {
		switch variable.String(dwarf.AttrName) {
		case clangFrame:
			frame = variable
		case gccFrame:
			if merged, err := function.Merged(); err == nil && merged.Flag(dwarf.AttrArtificial) {
				frame = variable
			}
		case "__promise", "_Coro_promise":
			promise = variable
		}
	}
	return frame, promise, err
}

// lineOfPointee returns the line that declares the class which a variable points to, or 0.
func lineOfPointee(variable *die.Entry) int {
	const maxQualifiers = 4
	t, _ := variable.Follow(dwarf.AttrType)
	for i := 0; t != nil && i < maxQualifiers; i++ {
		if line, ok := t.Uint(dwarf.AttrDeclLine); ok {
			return int(line)
		}
		t, _ = t.Follow(dwarf.AttrType)
	}
	return 0
}

func (c *Coroutine) field(names ...string) (ctype.Field, bool) {
	if i := slices.IndexFunc(c.fields, func(f ctype.Field) bool { return slices.Contains(names, f.Name) }); i >= 0 {
		return c.fields[i], true
	}
	return ctype.Field{}, false
}

func (c *Coroutine) findPromise() error {
	if field, ok := c.field("_Coro_promise", "__promise"); ok {
		c.Promise, c.PromiseAt = field.Type, field.Offset
		return nil
	}
	if c.promise == nil {
		return fault.OptimizedOut.Errorf("the debug information of the coroutine %s does not describe its promise", c.Call.Name)
	}
	// When it optimizes, clang makes up the names and types of the fields. The promise follows the header, aligned.
	t, err := c.functions.types.Of(c.promise)
	if err != nil {
		return err
	}
	size, err := t.Sizeof()
	c.Promise, c.PromiseAt = t, CoroutineHeader
	for _, field := range c.fields {
		aligned := field.Offset >= CoroutineHeader && field.Offset&(field.Offset-1) == 0
		if n, _ := field.Type.Sizeof(); aligned && n == size && (field.Offset == CoroutineHeader || size%field.Offset == 0) {
			c.PromiseAt = field.Offset
			break
		}
	}
	return err
}

// Resumer returns the entry of the function that has a coroutine's variables, given that of its destroy function.
func (cs *Coroutines) Resumer(destroy uint64) uint64 {
	symbols := cs.functions.file.Symbols()
	if symbol, ok := symbols.At(destroy); ok && strings.Contains(symbol.Name, ".Frame") {
		if stem, ok := strings.CutSuffix(symbol.Name, ".destroy"); ok {
			if actors := symbols.Named(stem + ".actor"); len(actors) == 1 {
				return actors[0].Value
			}
		}
	}
	return destroy
}

// ramp returns the entry of the function that the source calls, in which clang puts the code up to the first suspension.
func (c *Coroutine) ramp() (uint64, bool) {
	merged, err := c.Call.Scopes[0].Merged()
	if c.gcc || err != nil {
		return 0, false
	}
	for _, symbol := range c.functions.file.Symbols().Named(strings.TrimSuffix(merged.LinkageName(), ".resume")) {
		if function, _ := c.functions.functionAt(symbol.Value); function != nil && function.Unit == c.Call.Scopes[0].Unit {
			return symbol.Value, true
		}
	}
	return 0, false
}

// initialAwaiter returns the name of the class that a promise's initial_suspend returns, or "".
func (c *Coroutine) initialAwaiter() string {
	const maxClasses = 64
	pending := []*die.Entry{c.promise}
	for i := 0; i < min(len(pending), maxClasses) && pending[i] != nil; i++ {
		class, _ := pending[i].Follow(dwarf.AttrType)
		if class == nil {
			continue
		}
		if class.Tag == dwarf.TagTypedef {
			pending = append(pending, class)
		}
		for member, err := range class.Children() {
			switch {
			case err != nil:
				return ""
			case member.Tag == dwarf.TagInheritance:
				pending = append(pending, member)
			case member.Tag == dwarf.TagSubprogram && member.String(dwarf.AttrName) == "initial_suspend":
				if t, err := c.functions.types.Of(member); err == nil {
					return t.Underlying().Name
				}
			}
		}
	}
	return ""
}
