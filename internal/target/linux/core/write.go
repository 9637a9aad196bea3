package core

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/core/sparse"
)

// Options adjusts [Write].
type Options struct {
	// Only, unless it is nil, limits the core to the pages that these ranges touch.
	Only []backend.Region
	// Monitor shows progress and can interrupt. It may be nil.
	Monitor *monitor.Monitor
}

const (
	// pageSize is the smallest page of any target, and the unit in which memory is kept or not.
	pageSize  = 4096
	copyChunk = 1 << 20
	// spareSegments is room in the table for the splits that unreadable pages cause.
	spareSegments = 64
	// maxSparseFile is the size past which untouched memory is left out, and not a hole. ext4 allows 16 TiB.
	maxSparseFile = 1 << 40
	// maxUnreadable is how much is tried page by page before giving up on the rest of a range.
	maxUnreadable = 16 << 20
)

// Write writes a standard ELF core of a paused process to w, which must be empty.
// It keeps what the kernel would by default, unless options.Only chooses otherwise.
func Write(w io.WriteSeeker, process backend.Linux, options Options) error {
	mappings, err := process.Mappings()
	if err != nil {
		return err
	}
	procfs, err := openProcfs(process)
	if err != nil {
		return err
	}
	notes, err := encodeNotes(process, mappings, procfs)
	if err != nil {
		return err
	}
	plan, err := planDump(process, mappings, procfs, options)
	if err != nil {
		return err
	}
	d := &dump{out: seekWriter{w}, process: process, monitor: options.Monitor, buffer: make([]byte, copyChunk)}
	defer d.monitor.EndProgress()
	if err := d.write(notes, plan); err != nil {
		return fmt.Errorf("cannot write the core: %w", err)
	}
	return nil
}

// seekWriter makes holes by seeking.
type seekWriter struct{ w io.WriteSeeker }

func (s seekWriter) WriteAt(data []byte, offset int64) (int, error) {
	if _, err := s.w.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return s.w.Write(data)
}

// dump is a core being written. The headers are written last, so that an unfinished
// file is never taken for a core.
type dump struct {
	out     io.WriterAt
	process backend.Linux
	monitor *monitor.Monitor
	buffer  []byte

	segments    []segment
	size        uint64 // of the file so far
	done, total uint64 // bytes of memory
	firstCopied uint64 // the first address that was copied
}

func (d *dump) write(notes []byte, plan []piece) error {
	room := uint64(1+len(plan)+spareSegments)*programHeaderSize + sectionHeaderSize
	notesAt := headerSize + room
	d.segments = []segment{{kind: elf.PT_NOTE, offset: notesAt, fileSize: uint64(len(notes))}}
	d.size = roundUp(notesAt+uint64(len(notes)), pageSize)
	if _, err := d.out.WriteAt(notes, int64(notesAt)); err != nil {
		return err
	}
	for _, p := range plan {
		d.total += p.keep
	}
	for _, p := range plan {
		if err := d.writePiece(p); err != nil {
			return cmp.Or(d.checkAlive(), err)
		}
	}
	if err := d.checkAlive(); err != nil {
		return err
	}
	return d.writeHeaders(room)
}

// checkAlive rereads the first memory that was copied. Otherwise a process that is killed
// would look like one whose remaining pages are all unreadable.
func (d *dump) checkAlive() error {
	if d.firstCopied == 0 {
		return nil
	}
	if err := d.process.ReadMemory(d.firstCopied, d.buffer[:1]); err != nil {
		return fault.Unreadable.Errorf("the process ended meanwhile: %w", err)
	}
	return nil
}

func (d *dump) writePiece(p piece) error {
	d.segments = append(d.segments, segment{kind: elf.PT_LOAD, flags: p.flags, start: p.start, end: p.end, offset: d.size})
	before := d.done
	d.done += p.keep
	var unreadable uint64
	for chunk := range p.chunks {
		if err := d.monitor.Progress("writing the core", before+chunk.start-p.start, d.total); err != nil {
			return err
		}
		if chunk.gap {
			if p.gapsAreZero {
				d.reserveHole(chunk.span)
			}
			continue
		}
		copied, err := d.copyChunk(chunk.span)
		if err != nil {
			return err
		}
		unreadable += chunk.size()
		if copied {
			unreadable = 0
		}
		if unreadable >= maxUnreadable {
			break
		}
	}
	return nil
}

// copyChunk copies the pages of s that can be read, and reports whether there were any.
func (d *dump) copyChunk(s span) (bool, error) {
	data := d.buffer[:s.size()]
	err := d.process.ReadMemory(s.start, data)
	switch {
	case err == nil:
		d.firstCopied = cmp.Or(d.firstCopied, s.start)
		return true, sparse.WriteAt(d.out, data, int64(d.reserve(s)))
	case fault.CodeOf(err) != fault.Unreadable:
		return false, err
	case s.size() <= pageSize:
		return false, nil
	}
	anyCopied := false
	for at := s.start; at < s.end; at += pageSize {
		copied, err := d.copyChunk(span{at, min(at+pageSize, s.end)})
		if err != nil {
			return false, err
		}
		anyCopied = anyCopied || copied
	}
	return anyCopied, nil
}

// reserve adds s to the last segment and returns its offset in the file. A segment can lack
// only its tail, so after unreadable pages a new one begins.
func (d *dump) reserve(s span) uint64 {
	last := &d.segments[len(d.segments)-1]
	if last.start+last.fileSize == s.start {
		last.fileSize += s.size()
	} else {
		next := segment{kind: elf.PT_LOAD, flags: last.flags, start: s.start, end: last.end, offset: d.size, fileSize: s.size()}
		last.end = s.start
		d.segments = append(d.segments, next)
	}
	d.size += s.size()
	return d.size - s.size()
}

// reserveHole stores zeros as a hole. Of one that would make the file too large, it keeps the start.
func (d *dump) reserveHole(s span) {
	if d.size+s.size() > maxSparseFile {
		s.end = s.start + min(s.size(), maxUntouched)
	}
	if d.size <= 2*maxSparseFile {
		d.reserve(s)
	}
}

// writeHeaders puts the table of segments in the room left for it, or else at the end.
func (d *dump) writeHeaders(room uint64) error {
	tableAt := uint64(headerSize)
	if uint64(len(d.segments))*programHeaderSize+sectionHeaderSize > room {
		tableAt = d.size
	} else if _, err := d.out.WriteAt([]byte{0}, int64(d.size)); err != nil { // a hole cannot end a file
		return err
	}
	header, table, err := encodeHeaders(d.process.Arch(), d.segments, tableAt)
	if err != nil {
		return err
	}
	if _, err := d.out.WriteAt(table, int64(tableAt)); err != nil {
		return err
	}
	_, err = d.out.WriteAt(header, 0)
	return err
}

func encodeHeaders(a *machine.Arch, segments []segment, tableAt uint64) (header, table []byte, err error) {
	programs := make([]elf.Prog64, len(segments))
	for i, s := range segments {
		programs[i] = elf.Prog64{
			Type: uint32(s.kind), Flags: uint32(s.flags), Off: s.offset, Vaddr: s.start,
			Filesz: s.fileSize, Memsz: s.end - s.start, Align: pageSize,
		}
		if s.kind == elf.PT_NOTE {
			programs[i].Align = 4
		}
	}
	table, tableErr := binary.Append(nil, le, programs)
	h := elf.Header64{
		Type: uint16(elf.ET_CORE), Machine: uint16(a.Machine), Version: uint32(elf.EV_CURRENT),
		Phoff: tableAt, Ehsize: headerSize, Phentsize: programHeaderSize, Phnum: uint16(min(len(segments), manySegments)),
	}
	copy(h.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	var sectionErr error
	if h.Phnum == manySegments {
		h.Shoff, h.Shentsize, h.Shnum = tableAt+uint64(len(table)), sectionHeaderSize, 1
		table, sectionErr = binary.Append(table, le, elf.Section64{Size: 1, Info: uint32(len(segments))})
	}
	header, err = binary.Append(nil, le, h)
	return header, table, errors.Join(err, tableErr, sectionErr)
}
