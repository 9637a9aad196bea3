package unpack

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// maxWindow bounds a decoder's memory. It allows `zstd --ultra -22`, `zstd --long` and `xz -9`.
// The windows of gzip and lz4 are small by design.
const maxWindow = 128 << 20

const inputBuffer = 64 << 10

// format is one kind of compression. Each decoder works in its caller's goroutine, so
// there is nothing to close, and reads on through concatenated frames.
type format struct {
	name, magic string
	decoder     func(*bufio.Reader) (io.Reader, error)
}

var formats = []format{
	{"zstd", "\x28\xb5\x2f\xfd", zstdDecoder},
	{"zstd", "\x50\x2a\x4d\x18", zstdDecoder}, // pzstd starts with a skippable frame
	{"gzip", "\x1f\x8b", func(in *bufio.Reader) (io.Reader, error) { return gzip.NewReader(in) }},
	{"xz", "\xfd7zXZ\x00", func(in *bufio.Reader) (io.Reader, error) { return xz.NewReader(xzGuard{in}) }},
	{"lz4", "\x04\x22\x4d\x18", func(in *bufio.Reader) (io.Reader, error) { return lz4.NewReader(in), nil }},
}

func zstdDecoder(in *bufio.Reader) (io.Reader, error) {
	return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(false))
}

func detect(file io.ReaderAt) (format, bool) {
	var start [6]byte
	n, _ := file.ReadAt(start[:], 0) // a file too short or unreadable matches nothing
	for _, f := range formats {
		if strings.HasPrefix(string(start[:n]), f.magic) {
			return f, true
		}
	}
	return format{}, false
}

// Compressed reports whether file starts like a zstd, gzip, xz or lz4 stream.
func Compressed(file io.ReaderAt) bool {
	_, ok := detect(file)
	return ok
}

// Peek fills buf with the start of file's contents, unpacked if they are compressed.
func Peek(file io.ReaderAt, buf []byte) error {
	f, ok := detect(file)
	if !ok {
		_, err := file.ReadAt(buf, 0)
		return err
	}
	stream, err := f.open(file)
	if err != nil {
		return err
	}
	_, err = io.ReadFull(stream, buf)
	return err
}

func (f format) open(file io.ReaderAt) (io.Reader, error) {
	return f.decoder(bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), inputBuffer))
}

var errWindow = fmt.Errorf("its window is larger than tlv's limit of %d MiB", maxWindow>>20)

// xzGuard refuses a block that asks for too large a dictionary: the xz library would
// allocate up to 4 GiB. The library does not buffer, so each block header starts a read,
// and a header is known by its checksum.
type xzGuard struct{ in *bufio.Reader }

func (g xzGuard) Read(buf []byte) (int, error) {
	if g.nextDictionary() > maxWindow {
		return 0, errWindow
	}
	return g.in.Read(buf)
}

// nextDictionary returns the dictionary size of the block that starts here, or else 0.
func (g xzGuard) nextDictionary() int64 {
	const hasPackedSize, hasUnpackedSize, lzma2 = 0x40, 0x80, 0x21
	start, err := g.in.Peek(2)
	if err != nil || start[0] == 0 || start[1]&^(hasPackedSize|hasUnpackedSize) != 0 {
		return 0
	}
	size := 4 * int(start[0])
	header, err := g.in.Peek(size + crc32.Size)
	if err != nil || crc32.ChecksumIEEE(header[:size]) != binary.LittleEndian.Uint32(header[size:]) {
		return 0
	}
	fields := header[2:size]
	for _, flag := range []byte{hasPackedSize, hasUnpackedSize} {
		if _, n := binary.Uvarint(fields); header[1]&flag != 0 && n > 0 {
			fields = fields[n:]
		}
	}
	if len(fields) < 3 || fields[0] != lzma2 {
		return 0
	}
	dictionary, _ := lzma.DecodeDictCap(fields[2]) // the library rejects a malformed size itself
	return dictionary
}
