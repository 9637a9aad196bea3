// Fetch prints where a program and its debug information come from, given a build ID and a server.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tlv/tlv/internal/objfile/finder"
)

func main() {
	var err error
	// A server that has just started needs a moment to listen and to scan its files.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = fetch(os.Args[1], os.Args[2]); err == nil {
			return
		}
	}
	log.Fatal(err)
}

func fetch(buildID, server string) error {
	files := finder.New(finder.Options{Debuginfod: finder.Debuginfod{URLs: []string{server}}})
	defer files.Close()
	program, err := files.Find(finder.Want{BuildID: buildID})
	if err != nil {
		return err
	}
	if program.DebugOnly() {
		return fmt.Errorf("only %s is served", program.Path())
	}
	debug, err := program.DWARF()
	if err != nil {
		return err
	}
	supplement, err := debug.Supplement()
	if err != nil {
		return err
	}
	fmt.Println(program.Path(), program.Symbols().ThreadLocals()[0].Name, debug.Path(), supplement.Path())
	return nil
}
