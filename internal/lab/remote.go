package lab

import "os"

var hostArch = Arch(os.Getenv("TLV_LAB_HOST"))

func buildOnHost(spec Spec) (Program, error)     { return build(spec) }
func goBuildOnHost(spec goSpec) (Program, error) { return goBuild(spec) }
func runOnHost(command Command) (Result, error)  { return command.run() }
func dumpOnHost(spec dumpSpec) (Dump, error)     { return dump(spec) }
