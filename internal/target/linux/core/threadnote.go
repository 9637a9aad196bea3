package core

import "slices"

// tlv's own note holds what a standard core lacks: each thread's name, and its id in its
// own PID namespace. docs/cores.md gives the layout. Users keep dumps forever, so a later
// version may only lengthen the records or add data after them; a reader therefore
// accepts every version.
const (
	threadNoteVersion = 1
	threadNoteHeader  = 12 // version, number of records, size of a record

	recordInnerID, recordName, recordSize = 4, 8, 24 // the thread's id is at 0
)

func encodeThreadNote(threads []thread) []byte {
	data := le.AppendUint32(nil, threadNoteVersion)
	data = le.AppendUint32(data, uint32(len(threads)))
	data = le.AppendUint32(data, recordSize)
	for _, t := range threads {
		var record [recordSize]byte
		le.PutUint32(record[:], uint32(t.ID))
		le.PutUint32(record[recordInnerID:], uint32(t.innerID))
		copy(record[recordName:], t.Name)
		data = append(data, record[:]...)
	}
	return data
}

// parseThreadNote updates the threads, whose notes come before it.
func (n *notes) parseThreadNote(data []byte) error {
	if len(data) < threadNoteHeader {
		return damaged("its note of thread names has only %d bytes", len(data))
	}
	count, size, records := uint64(le.Uint32(data[4:])), uint64(le.Uint32(data[8:])), data[threadNoteHeader:]
	if size < recordSize || count*size > uint64(len(records)) {
		return damaged("its note of thread names cannot hold %d records of %d bytes", count, size)
	}
	for record := range slices.Chunk(records[:count*size], int(size)) {
		if t, ok := n.threads[int(le.Uint32(record))]; ok {
			t.innerID = int(le.Uint32(record[recordInnerID:]))
			t.Name = cString(record[recordName:recordSize])
		}
	}
	return nil
}
