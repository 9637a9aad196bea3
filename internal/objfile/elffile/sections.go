package elffile

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"

	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	// A section below this size inflates in about a millisecond, so it is neither streamed nor cached.
	minStreamedSize = 128 << 10
	// From this size on, the cache keeps only the parts of a compressed section that were read.
	minExcerptedSize = 8 << 20
	// maxAssembledSize bounds a section that has to be joined or relocated in memory.
	maxAssembledSize = 2 << 30
)

// loadSection chooses how to present the sections numbered parts, which share a name. f.mu is held.
func (f *File) loadSection(name string, parts []int, store *cache.Store) (object.Section, error) {
	first := f.sections[parts[0]]
	st, err := f.streamOf(first)
	if err != nil {
		return nil, err
	}
	relocations := f.relocationsBySection(parts)
	switch {
	case len(parts) > 1 || len(relocations) > 0 || st.method != uncompressed && st.size < minStreamedSize:
		return f.assemble(name, parts, relocations)
	case st.method == elf.COMPRESS_ZLIB && st.size >= minExcerptedSize:
		section := newSeekable(f, st, name, store)
		f.closers = append(f.closers, section.close)
		return section, nil
	case st.method == elf.COMPRESS_ZSTD && st.size >= minExcerptedSize:
		section := newSequential(f, st, name, store)
		f.closers = append(f.closers, section.close)
		return section, nil
	case st.method != uncompressed:
		section := newInflating(f, st, name, store)
		f.closers = append(f.closers, section.close)
		return section, nil
	case f.disk != nil:
		return mapped{first.Data}, nil
	default:
		return object.Bytes(first.Data), nil
	}
}

// relocationsBySection finds the relocations that are still to be applied to parts.
func (f *File) relocationsBySection(parts []int) map[int]Section {
	if f.Type() != elf.ET_REL {
		return nil
	}
	all, wanted := map[int]Section{}, map[int]Section{}
	for _, s := range f.sections {
		if s.Type == elf.SHT_RELA || s.Type == sectionTypeCREL {
			all[int(s.info)] = s
		}
	}
	for _, part := range parts {
		if s, ok := all[part]; ok {
			wanted[part] = s
		}
	}
	return wanted
}

// assemble inflates, joins and relocates parts in memory. Compilers write a part for each type unit.
func (f *File) assemble(name string, parts []int, relocations map[int]Section) (object.Section, error) {
	streams, size := make([]stream, len(parts)), uint64(0)
	for n, part := range parts {
		var err error
		streams[n], err = f.streamOf(f.sections[part])
		if err != nil {
			return nil, err
		}
		size += streams[n].size
	}
	if limit := min(maxAssembledSize, max(anyRatioUpTo, uint64(len(f.data))*maxRatio)); size > limit {
		return nil, f.damaged("%s would take %d bytes of memory, past the limit of %d", name, size, limit)
	}
	whole := make([]byte, size)
	for n, rest := 0, whole; n < len(parts); n++ {
		content := rest[:streams[n].size]
		rest = rest[len(content):]
		if err := f.readStream(streams[n], content); err != nil {
			return nil, err
		}
		if s, ok := relocations[parts[n]]; ok {
			if err := f.relocate(content, s); err != nil {
				return nil, err
			}
		}
	}
	return object.Bytes(whole), nil
}

// mapped is a section that is read straight from the file's mapping.
type mapped struct{ object.Bytes }

func (m mapped) Release(off, n uint64) { cache.ReleasePages(m.Bytes, off, n) }

// openStore returns nil for a file that is not worth caching, or has no build ID to cache it by.
// One ID is shared by a program, its debug file, and copies that were stripped, processed by dwz,
// patched or damaged; so the key adds the file's date, layout, and the ends of its debug
// sections, where compressed ones have their checksums.
func (f *File) openStore() *cache.Store {
	const sampleSize = 64
	if f.buildID == "" {
		return nil
	}
	identity := fmt.Appendln(nil, len(f.data), f.modified.UnixNano())
	total := uint64(0)
	for _, s := range f.sections {
		if _, ok := debugName(s); !ok {
			continue
		}
		if st, err := f.streamOf(s); err == nil {
			total += st.size
			identity = fmt.Appendln(identity, s.Name, s.offset, s.Size, st.size)
			identity = append(identity, s.Data[max(0, len(s.Data)-sampleSize):]...)
		}
	}
	if total < minStreamedSize {
		return nil
	}
	digest := sha256.Sum256(identity)
	store := f.options.Cache.Store(f.buildID, fmt.Sprintf("%x", digest[:8]))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closers = append(f.closers, store.Close)
	return store
}
