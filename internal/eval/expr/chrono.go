package expr

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// A chrono is a duration or a time_point of std::chrono. Operators on two of them convert their units, as C++ does.
type chrono struct {
	whole, duration, count value.Value
	period                 *big.Rat    // seconds for each count
	clock                  *ctype.Type // nil for a duration
}

// periodInName matches the end of a duration's name, in the spellings of gcc and clang.
var periodInName = regexp.MustCompile(`ratio<([1-9]\d*)L*(?:, ?([1-9]\d*)L*)?> ?>$`)

// timeOf finds a duration or time_point, also inside references and wrappers.
func (e *evaluator) timeOf(v value.Value) (chrono, bool) {
	var t chrono
	for range maxIndirections {
		outer, err := v.Referent()
		if err != nil || !value.IsRecord(outer.Type) {
			break
		}
		wrapper, ok := outer.View().(value.Wrapper)
		if !ok || wrapper.Empty != "" {
			break
		}
		v = withNote(wrapper.Held, outer)
		switch name := outer.Type.Underlying().Name; {
		case strings.HasPrefix(name, "std::chrono::time_point<"):
			if def, err := outer.Type.Definition(); err == nil && len(def.Arguments) > 0 {
				t.whole, t.clock = outer, def.Arguments[0].Type
			}
		case strings.HasPrefix(name, "std::chrono::duration<"):
			ratio := periodInName.FindStringSubmatch(name)
			if ratio == nil || !value.IsNumber(v.Type) {
				return t, false
			}
			if t.clock == nil {
				t.whole = outer
			}
			t.duration, t.count = outer, v
			t.period, ok = new(big.Rat).SetString(ratio[1] + "/" + cmp.Or(ratio[2], "1"))
			return t, ok
		}
	}
	return t, false
}

// times reports whether both operands are durations or time_points.
func (e *evaluator) times(a, b value.Value) (x, y chrono, ok bool) {
	if e.typesOnly {
		return x, y, false // unwrapping them asks for the target
	}
	x, ok = e.timeOf(a)
	if ok {
		y, ok = e.timeOf(b)
	}
	return x, y, ok
}

func (t chrono) method(name string) (value.Value, error) {
	switch {
	case name == "count" && t.clock == nil:
		return t.count, nil
	case name == "time_since_epoch" && t.clock != nil:
		return t.duration, nil
	default:
		return t.whole, fault.Syntax.Errorf("%s has no %s()", t.whole.Type, name)
	}
}

func (e *evaluator) timeArithmetic(op string, a, b chrono) (value.Value, error) {
	_, compares := comparisons[op]
	if op == "+" && a.clock == nil {
		a, b = b, a
	}
	switch {
	case a.clock == nil && b.clock == nil:
	case b.clock == nil && (op == "+" || op == "-"):
	case a.clock == nil || b.clock == nil || op != "-" && !compares:
		return a.whole, mismatch(op, a.whole, b.whole)
	case !value.SameType(a.clock, b.clock):
		return a.whole, differentClocks(a, b)
	}
	period := commonPeriod(a.period, b.period)
	x, errX := e.scaled(a, period, e.commonType(a.count, b.count))
	y, errY := e.scaled(b, period, e.commonType(a.count, b.count))
	if err := cmp.Or(errX, errY); err != nil {
		return x, err
	}
	count, err := e.apply(op, x, y)
	if err != nil || op != "+" && op != "-" && op != "%" {
		return count, err
	}
	t := durationType(count, period, a, b)
	if a.clock != nil && b.clock == nil {
		t = timePointType(a, t)
	}
	data, err := count.Bytes()
	return value.FromBytes(e.env, t, data), err
}

func differentClocks(a, b chrono) error {
	return fault.Syntax.Errorf("the times are of different clocks, %s and %s; time_since_epoch() gives each as a duration", a.clock, b.clock)
}

// countIn returns the count that source has in the unit of target, for an assignment.
func (e *evaluator) countIn(target, source chrono) (value.Value, error) {
	switch {
	case (target.clock == nil) != (source.clock == nil):
		return source.whole, mismatch("=", target.whole, source.whole)
	case target.clock != nil && !value.SameType(target.clock, source.clock):
		return source.whole, differentClocks(target, source)
	default:
		return e.scaled(source, target.period, e.commonType(target.count, source.count))
	}
}

// commonPeriod returns the longest period of which both are multiples.
func commonPeriod(a, b *big.Rat) *big.Rat {
	return new(big.Rat).Quo(a, new(big.Rat).SetInt(new(big.Rat).Quo(a, b).Num()))
}

// scaled returns a count in another period, as a number of type rep. It neither rounds an integer nor lets it wrap.
func (e *evaluator) scaled(t chrono, period *big.Rat, rep *ctype.Type) (value.Value, error) {
	factor := new(big.Rat).Quo(t.period, period)
	if t.period.Cmp(period) == 0 {
		return t.count, nil
	}
	if rep.Kind == ctype.Float {
		return e.apply("*", t.count, value.FromBigFloat(e.env, rep, new(big.Float).SetPrec(128).SetRat(factor)))
	}
	count, err := t.count.Big()
	if err != nil {
		return t.count, err
	}
	exact := factor.Mul(factor, new(big.Rat).SetInt(count))
	result := value.FromBig(e.env, rep, exact.Num())
	if kept, _ := result.Big(); !exact.IsInt() || kept.Cmp(exact.Num()) != 0 { // it was just made, so it can be read
		return result, fault.Failed.Errorf("%v times %s s is no %s in units of %s s; use count()", count, t.period.RatString(), rep, period.RatString())
	}
	return result, nil
}

// durationType returns the type of an operand that suits a result, or makes one.
func durationType(count value.Value, period *big.Rat, operands ...chrono) *ctype.Type {
	rep := count.Type.Underlying()
	for _, t := range operands {
		own := t.count.Type.Underlying()
		if t.period.Cmp(period) == 0 && own.Kind == rep.Kind && own.Size == rep.Size && own.Signed == rep.Signed {
			return t.duration.Type.Underlying()
		}
	}
	name := fmt.Sprintf("std::chrono::duration<%s, std::ratio<%v, %v> >", rep, period.Num(), period.Denom())
	return classHolding(name, ctype.Field{Name: "__r", Type: rep})
}

// timePointType returns the type of a time on t's clock that is counted in a duration.
func timePointType(t chrono, duration *ctype.Type) *ctype.Type {
	if value.SameType(t.duration.Type, duration) {
		return t.whole.Type.Underlying()
	}
	name := fmt.Sprintf("std::chrono::time_point<%s, %s >", t.clock, duration)
	return classHolding(name, ctype.Field{Name: "__d", Type: duration}, ctype.Argument{Type: t.clock})
}

func classHolding(name string, field ctype.Field, arguments ...ctype.Argument) *ctype.Type {
	size, _ := field.Type.Sizeof() // a value of it has been read
	def := &ctype.Definition{Size: size, Fields: []ctype.Field{field}, Arguments: arguments}
	return &ctype.Type{Kind: ctype.Struct, Name: name, Size: size, Define: func() (*ctype.Definition, error) { return def, nil }}
}
