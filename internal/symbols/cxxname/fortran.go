package cxxname

import (
	"regexp"
	"strings"
)

// moduleSymbol matches gfortran's symbol for a variable or procedure of a module, or of the submodule after a dot.
var moduleSymbol = regexp.MustCompile(`^__([a-z][a-z0-9_$.]*)_MOD_([\w$]+)$`)

// IsFortran reports whether a symbol is gfortran's for something in a module.
func IsFortran(symbol string) bool { return fortranPath(symbol) != nil }

func fortranPath(symbol string) Path {
	if !strings.Contains(symbol, "_MOD_") {
		return nil
	}
	parts := moduleSymbol.FindStringSubmatch(symbol)
	if parts == nil {
		return nil
	}
	return Path{{Name: parts[1]}, {Name: parts[2]}}
}
