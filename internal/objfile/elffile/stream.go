package elffile

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/objfile/inflate"
)

// Limits on the size that a compressed section may declare. Real debug sections shrink by a factor
// of 3 to 20, but small ones that repeat themselves can do far better.
const (
	maxSectionSize = 64 << 30
	maxRatio       = 256
	anyRatioUpTo   = 32 << 20
	maxZstdWindow  = 1 << 27 // zstd's own default limit
	readBufferSize = 256 << 10
)

const uncompressed elf.CompressionType = 0

// stream says where a section's stored bytes are, and how they are compressed.
type stream struct {
	name           string
	method         elf.CompressionType
	offset, stored uint64 // in the file, without the compression header
	size           uint64 // when inflated
}

func (f *File) streamOf(s Section) (stream, error) {
	const gnuMagic, gnuHeaderSize = "ZLIB", 12
	st := stream{name: s.Name, size: s.Size}
	var headerSize uint64
	switch headers := elfparse.Records[elf.Chdr64](s.Data); {
	case s.Data == nil:
		return st, f.damaged("%s lies beyond its end", s.Name)
	case s.Flags&elf.SHF_COMPRESSED != 0:
		if len(headers) == 0 {
			return st, f.damaged("%s ends within its compression header", s.Name)
		}
		st.method, st.size, headerSize = elf.CompressionType(headers[0].Type), headers[0].Size, uint64(unsafe.Sizeof(headers[0]))
		if st.method != elf.COMPRESS_ZLIB && st.method != elf.COMPRESS_ZSTD {
			return st, fault.Unsupported.Errorf("%s: %s is compressed by method %d: tlv reads zlib and zstd", f.Path(), s.Name, headers[0].Type)
		}
	case strings.HasPrefix(s.Name, ".zdebug_") && len(s.Data) >= gnuHeaderSize && bytes.HasPrefix(s.Data, []byte(gnuMagic)):
		st.method, st.size, headerSize = elf.COMPRESS_ZLIB, binary.BigEndian.Uint64(s.Data[len(gnuMagic):]), gnuHeaderSize
	}
	st.offset, st.stored = s.offset+headerSize, s.Size-headerSize
	return st, f.checkInflatedSize(s.Name, st.stored, st.size)
}

func (f *File) checkInflatedSize(name string, stored, size uint64) error {
	if size > min(maxSectionSize, max(anyRatioUpTo, stored*maxRatio)) {
		return f.damaged("%s claims that %d bytes inflate to %d, past the limits of %d times and %d GiB",
			name, stored, size, maxRatio, maxSectionSize>>30)
	}
	return nil
}

// open returns a reader of the section's content. file gives the bytes of the whole file.
func (st stream) open(file io.ReaderAt) (io.ReadCloser, error) {
	stored := io.NewSectionReader(file, int64(st.offset), int64(st.stored))
	if st.method == uncompressed {
		return io.NopCloser(stored), nil
	}
	if st.method == elf.COMPRESS_ZLIB {
		return io.NopCloser(inflate.NewReader(stored)), nil
	}
	buffered := bufio.NewReaderSize(stored, int(min(st.stored, readBufferSize)))
	decoder, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// fill reads the next len(buf) bytes of content. After the last ones it checks that the
// stream ends there, which also verifies its checksum.
func fill(content io.Reader, buf []byte, last bool) error {
	for len(buf) > 0 {
		n, err := content.Read(buf)
		buf = buf[n:]
		if errors.Is(err, io.EOF) && len(buf) > 0 {
			return errors.New("it is shorter than its header says")
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if !last {
		return nil
	}
	extra, err := io.ReadAll(io.LimitReader(content, 1))
	if len(extra) > 0 {
		return errors.New("it is longer than its header says")
	}
	return err
}

func (f *File) cannotInflate(st stream, cause error) error {
	return f.damaged("cannot inflate %s: %w", st.name, cause)
}

// readStream fills buf, which has the stream's size, with the section's content.
func (f *File) readStream(st stream, buf []byte) error {
	content, err := st.open(f.Contents())
	if err == nil {
		err = fill(content, buf, true)
		_ = content.Close() // repeats the error of reading
	}
	if err != nil {
		return f.cannotInflate(st, err)
	}
	return nil
}
