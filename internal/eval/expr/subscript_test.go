package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine"
)

// A range selects what a DO loop visits, and fails if that leaves the bounds.
func TestRangesAgreeWithLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	env := &value.Env{Arch: machine.ARM64}
	integer := env.IntType(1, true)
	number := func(n int64) node { return constant(value.FromInt(env, integer, n)) }
	for range 2000 {
		lower, length := random.Int64N(9)-4, random.Int64N(7)
		var data []byte
		for i := range length {
			data = append(data, byte(lower+i)) // each element holds its subscript
		}
		shape := &ctype.Shape{Dimensions: []ctype.Dimension{{Lower: ctype.Bound{N: lower}, Upper: ctype.Bound{N: lower + length - 1}}}}
		array := value.FromBytes(env, &ctype.Type{Kind: ctype.Shaped, Elem: integer, Shape: shape}, data)
		low, high, step := random.Int64N(13)-5, random.Int64N(13)-5, []int64{-3, -2, -1, 1, 2, 3}[random.IntN(6)]
		var want, got []int64
		for i := low; step > 0 && i <= high || step < 0 && i >= high; i += step {
			want = append(want, i)
		}
		outside := slices.ContainsFunc(want, func(i int64) bool { return i < lower || i >= lower+length })

		section, err := evaluatorFor(array).subscripts(array, []node{triplet{low: number(low), high: number(high), step: number(step)}})
		if err == nil {
			for element := range Elements(section) {
				n, _ := element.Int()
				got = append(got, n)
			}
		}
		if outside != (err != nil) || !outside && !slices.Equal(got, want) {
			t.Fatalf("(%d:%d:%d) of %s is %v, %v; want %v", low, high, step, array.Type, got, err, want)
		}
	}
}
