package cxxname

import (
	"regexp"
	"strconv"
	"strings"
)

// CoroutineOf returns the symbol of the coroutine for which gcc made a frame type.
func CoroutineOf(frameType string) (symbol string, ok bool) {
	return strings.CutSuffix(frameType, ".Frame")
}

// WithoutActor respells the symbol of a coroutine's static, or of its guard, as that of an ordinary function's. gcc
// moves the body to an "actor" function and names the static after that, in a way that no demangler reads. The
// actor's parameter is the frame, whose type is named after the coroutine's own symbol.
func WithoutActor(symbol string) string {
	head, static, found := strings.Cut(symbol, ".Frame.actorE")
	if !found || !strings.HasPrefix(head, "_Z") {
		return symbol
	}
	kind, _, _ := strings.Cut(head[len("_Z"):], "Z")
	for start := len(head) - 1; start > 0; start-- {
		coroutine := head[start:]
		if !strings.HasSuffix(head[:start], strconv.Itoa(len(coroutine)+len(".Frame"))) {
			continue
		}
		encoding, mangled := strings.CutPrefix(coroutine, "_Z")
		if mangled {
			return "_Z" + kind + "Z" + encoding + "E" + static
		}
		if name := strconv.Itoa(len(coroutine)) + coroutine; strings.HasPrefix(head, "_Z"+kind+"Z"+name) { // extern "C"
			return "_Z" + kind + "Z" + name + "E" + static
		}
	}
	return symbol
}

var (
	lambdaNumber  = regexp.MustCompile(`#(\d+)\}`)
	discriminator = regexp.MustCompile(`^__?(\d+)_?$`)
)

// Sibling returns what a function's static has in common with those that differ from it only in their numbers, and
// the numbers: those of the lambdas around it, and its own among the statics of that name. They rise in the order of
// the source.
func Sibling(symbol string) (family string, numbers []int) {
	stem, _ := Stem(symbol)
	raw := rawPath(stem)
	family = lambdaNumber.ReplaceAllStringFunc(raw.Full(), func(mark string) string {
		n, _ := strconv.Atoi(strings.Trim(mark, "#}"))
		numbers = append(numbers, n)
		return "}"
	})
	own := -1
	name := strconv.Itoa(len(raw.Last())) + raw.Last()
	if !IsMangled(stem) { // clang's "function.variable.N"
		own, _ = strconv.Atoi(strings.TrimPrefix(symbol, stem+"."))
	} else if at := strings.LastIndex(stem, name); at >= 0 {
		if match := discriminator.FindStringSubmatch(stem[at+len(name):]); match != nil {
			own, _ = strconv.Atoi(match[1])
		}
	}
	return family, append(numbers, own)
}
