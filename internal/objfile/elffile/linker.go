package elffile

import (
	"bytes"

	"github.com/tlv/tlv/internal/objfile/object"
)

// Folding implements object.Linked, by the marks that linkers leave.
func (f *File) Folding() object.Folding {
	if _, gold := f.Section(".note.gnu.gold-version"); gold {
		return object.FoldsAndDropsLocals
	}
	comment, _ := f.Section(".comment")
	if bytes.Contains(comment.Data, []byte("LLD ")) || bytes.Contains(comment.Data, []byte("mold ")) {
		return object.Folds
	}
	return object.NeverFolds
}
