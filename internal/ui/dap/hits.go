package dap

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/eval/expr"
)

var (
	hitSyntax   = regexp.MustCompile(`^\s*(==|>=|<=|>|<|%|)\s*([1-9]\d{0,17}|0)\s*$`)
	placeholder = regexp.MustCompile(`\{[^{}]+\}`)
)

// parseHitCondition reads a count with an optional operator, as in "5", ">= 5" or "% 5".
func parseHitCondition(text string) (func(hits int) bool, error) {
	match := hitSyntax.FindStringSubmatch(text)
	if match == nil || match[1] == "%" && match[2] == "0" {
		return nil, fault.Syntax.Errorf("%q is not a hit condition; write a count, alone or after one of == >= <= > < %%", text)
	}
	n, err := strconv.Atoi(match[2])
	return func(hits int) bool {
		switch match[1] {
		case ">=":
			return hits >= n
		case "<=":
			return hits <= n
		case ">":
			return hits > n
		case "<":
			return hits < n
		case "%":
			return hits%n == 0
		default:
			return hits == n
		}
	}, err
}

// parseLogMessage returns the expressions that a message has in braces.
func parseLogMessage(message string) ([]*expr.Expr, error) {
	var values []*expr.Expr
	for _, braced := range placeholder.FindAllString(message, -1) {
		e, err := parseReadOnly(strings.Trim(braced, "{}"))
		if err != nil {
			return nil, err
		}
		values = append(values, e)
	}
	return values, nil
}

// logMessage returns the text for a hit of a log point, or of a tracepoint from the console.
func (s *Server) logMessage(hit *control.Stop) string {
	values := hit.Values
	for _, list := range s.breakpoints {
		for _, b := range list {
			if b.installed == hit.Breakpoint {
				return placeholder.ReplaceAllStringFunc(b.logMessage, func(string) string {
					text := textOf(values[0])
					values = values[1:]
					return text
				})
			}
		}
	}
	text := fmt.Sprintf("thread %d in %s", hit.Thread.ID, hit.Place.Function)
	for _, reading := range values {
		text += fmt.Sprintf(", %s = %s", reading.Expr, textOf(reading))
	}
	return text
}
