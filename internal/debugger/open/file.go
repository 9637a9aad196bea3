package open

import (
	"errors"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile"
)

// File opens an executable, library or object file by itself, joined with its debug file.
func (o Options) File(path string) (file object.File, closeFile func() error, err error) {
	if wasmfile.Is(path) {
		module, err := o.wasmFile(path)
		if err != nil {
			return nil, nil, err
		}
		return module, closeNothing, nil
	}
	files, err := o.Finder("")
	if err != nil {
		return nil, nil, err
	}
	native, err := files.Open(path)
	if err != nil {
		return nil, nil, errors.Join(err, files.Close())
	}
	return native, files.Close, nil
}
