// Tlv is a debugger for thread-local variables. Run "tlv help" for its usage.
package main

import (
	"os"

	"github.com/tlv/tlv/internal/ui/cli"
)

// version is set by the linker in a release.
var version string

func main() {
	os.Exit(cli.Main(version, os.Args[1:]))
}
