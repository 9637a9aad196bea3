package open

import (
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/wasm"
	"github.com/tlv/tlv/internal/target/wasm/node"
	"github.com/tlv/tlv/internal/target/wasm/wasmdump"
)

// IsInspector reports whether a target is the URL of an inspector.
func IsInspector(target string) bool {
	return strings.HasPrefix(target, "ws://") || strings.HasPrefix(target, "wss://")
}

// Inspector opens the WebAssembly guest of the Node process at a URL, and leaves it running.
func (o Options) Inspector(url string) (*session.Session, error) {
	if err := o.checkFolders(); err != nil {
		return nil, err
	}
	target, err := node.Attach(url, o.wasmFiles(), o.wasmGuest())
	if err != nil {
		return nil, err
	}
	return o.start(target, closeNothing)
}

// wasmCore opens a module with its coredump or memory image.
func (o Options) wasmCore(module, dump string) (*session.Session, error) {
	switch {
	case module == "" && wasmdump.Is(dump):
		return nil, fault.Syntax.Errorf("a wasm coredump holds no code or DWARF, so run `tlv core MODULE %s`", dump)
	case module == "":
		if _, err := o.wasmFile(dump); err != nil {
			return nil, err
		}
		return nil, fault.Syntax.Errorf("%s is a WebAssembly module, so run `tlv core %[1]s DUMP` or `tlv inspect %[1]s`", dump)
	case (wasmdump.Is(module) || !wasmfile.Is(module)) && wasmfile.Is(dump) && !wasmdump.Is(dump):
		return nil, fault.Syntax.Errorf("the arguments are swapped: %s is the module, so run `tlv core %[1]s %s`", dump, module)
	}
	file, err := o.wasmFile(module)
	if err != nil {
		return nil, err
	}
	target, err := wasmdump.Open(dump, file, o.wasmGuest())
	if err != nil {
		return nil, err
	}
	return o.start(target, closeNothing)
}

func (o Options) wasmFile(path string) (*wasmfile.File, error) {
	if err := o.checkFolders(); err != nil {
		return nil, err
	}
	return wasmfile.Open(path, o.wasmFiles())
}

// closeNothing serves modules, which are read into memory.
func closeNothing() error { return nil }

func (o Options) wasmFiles() wasmfile.Options {
	return wasmfile.Options{DebugDirs: o.DebugDirs, Sysroot: o.Sysroot, Monitor: o.Monitor}
}

func (o Options) wasmGuest() wasm.Options {
	return wasm.Options{Monitor: o.Monitor, Offset: func(file object.File, name string) (uint64, bool) {
		info := debuginfo.New(file, o.Monitor)
		defer info.Close()
		found, err := info.Variables.Lookup(cxxname.Path{{Name: name}}, debuginfo.Everything)
		if err != nil || len(found) != 1 {
			return 0, false
		}
		return found[0].Offset, found[0].Storage == debuginfo.ThreadLocal
	}}
}
