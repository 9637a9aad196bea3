package main

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An oracle knows the server's thread-locals without any of tlv's code. gdb gives it the thread
// pointers, debug/elf the symbols and the TLS segment, and it reads the memory itself.
type oracle struct {
	blocks  map[int]uint64    // the address of the executable's TLS block, by thread id
	offsets map[string]uint64 // by symbol
	memory  io.ReaderAt
}

var threadPointerLine = regexp.MustCompile(`LWP (\d+).*\n\$\d+ = (0x[0-9a-f]+)`)

// newOracle takes the target as gdb does: --core=FILE or --pid=PID.
func (b *bench) newOracle(root, target string, memory io.ReaderAt) (*oracle, error) {
	file, err := openDebugFile(root)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	o := &oracle{blocks: map[int]uint64{}, offsets: map[string]uint64{}, memory: memory}
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_TLS {
			o.offsets[symbol.Name] = symbol.Value
		}
	}

	index := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_TLS })
	if index < 0 {
		return nil, errors.New("ceph-osd has no TLS segment")
	}
	segment := file.Progs[index]
	roundUp := func(n uint64) uint64 { return (n + segment.Align - 1) &^ (segment.Align - 1) }
	abi := map[elf.Machine]struct {
		register    string
		blockOffset uint64
	}{
		elf.EM_AARCH64: {"$tpidr", roundUp(16)},
		elf.EM_X86_64:  {"$fs_base", -roundUp(segment.Memsz)},
	}[file.Machine]

	pointers, err := b.wallTime(gdb(root, os.DevNull, target, "thread apply all print/x "+abi.register))
	if err != nil {
		return nil, err
	}
	for _, match := range threadPointerLine.FindAllStringSubmatch(pointers.output, -1) {
		tid, _ := strconv.Atoi(match[1])
		pointer, _ := strconv.ParseUint(match[2], 0, 64)
		o.blocks[tid] = pointer + abi.blockOffset
	}
	if len(o.blocks) < serverThreads {
		return nil, fmt.Errorf("gdb finds only %d thread pointers:\n%s", len(o.blocks), pointers.output)
	}
	return o, nil
}

// openDebugFile opens the server's debug file, which has its local symbols too.
func openDebugFile(root string) (*elf.File, error) {
	server, err := elf.Open(filepath.Join(root, "usr/bin/ceph-osd"))
	if err != nil {
		return nil, err
	}
	defer server.Close()
	section := server.Section(".note.gnu.build-id")
	if section == nil {
		return nil, errors.New("ceph-osd has no build ID")
	}
	note, err := section.Data()
	if err != nil {
		return nil, err
	}
	id := note[16:] // after the note's header and "GNU"
	return elf.Open(fmt.Sprintf("%s/.build-id/%x/%x.debug", debugFiles(root), id[:1], id[1:]))
}

// coreMemory reads a core by virtual address.
type coreMemory struct{ *elf.File }

func (c coreMemory) ReadAt(p []byte, address int64) (int, error) {
	for _, segment := range c.Progs {
		if offset := uint64(address) - segment.Vaddr; segment.Type == elf.PT_LOAD && offset < segment.Filesz {
			return segment.ReadAt(p, int64(offset))
		}
	}
	return 0, fmt.Errorf("%#x is not in the core", address)
}

// A variable is one of the server's thread-locals.
type variable struct {
	expr, symbol, typeName string
	// format returns the JSON that tlv must give for the variable at an address.
	format func(word func(address uint64) uint64, address uint64) string
}

// On arm64, the entries of the first three lie 1%, 97% and 91% of the way through .debug_info.
var (
	earlyVariable = variable{"CachedStackStringStream::cache", "_ZN23CachedStackStringStream5cacheE", "CachedStackStringStream::Cache", formatCache}
	lateVariable  = variable{"rocksdb::ThreadLocalPtr::StaticMeta::tls_", "_ZN7rocksdb14ThreadLocalPtr10StaticMeta4tls_E", "rocksdb::ThreadData *", formatPointer}
	localVariable = variable{"'rocksdb::Random::GetTLSInstance()::tls_instance'", "_ZZN7rocksdb6Random14GetTLSInstanceEvE12tls_instance", "rocksdb::Random *", formatPointer}
	levelVariable = variable{"rocksdb::perf_level", "_ZN7rocksdb10perf_levelE", "rocksdb::PerfLevel", formatLevel}
)

func formatPointer(word func(uint64) uint64, address uint64) string {
	return fmt.Sprintf(`"%#x"`, word(address))
}

// formatCache reads a std::vector of std::unique_ptr, and the bool after it.
func formatCache(word func(uint64) uint64, address uint64) string {
	const limit = 8 // ceph caches no more streams than this
	var streams []string
	for at, end := word(address), word(address+8); at < end && len(streams) < limit; at += 8 {
		streams = append(streams, formatPointer(word, at))
	}
	return fmt.Sprintf(`{"c":[%s],"destructed":%t}`, strings.Join(streams, ","), byte(word(address+24)) != 0)
}

// formatLevel names the one level that an idle server has.
func formatLevel(word func(uint64) uint64, address uint64) string {
	if level := byte(word(address)); level != 2 {
		return strconv.Itoa(int(level))
	}
	return `"kEnableCount"`
}

// answer is what tlv must say about one thread's copy of a variable.
type answer struct{ address, typeName, value string }

// read returns the answers by thread id.
func (o *oracle) read(v variable) (map[int]answer, error) {
	offset, ok := o.offsets[v.symbol]
	if !ok {
		return nil, fmt.Errorf("ceph-osd has no symbol %s", v.symbol)
	}
	var failures error
	word := func(address uint64) uint64 {
		var bytes [8]byte
		_, err := o.memory.ReadAt(bytes[:], int64(address))
		failures = errors.Join(failures, err)
		return binary.LittleEndian.Uint64(bytes[:])
	}
	answers := map[int]answer{}
	for tid, block := range o.blocks {
		answers[tid] = answer{fmt.Sprintf("%#x", block+offset), v.typeName, v.format(word, block+offset)}
	}
	return answers, failures
}
