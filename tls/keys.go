package tls

import (
	"errors"
	"fmt"
)

// Specific returns what pthread_getspecific would in the thread whose pointer is tp.
//
// glibc leaves a deleted key's values behind. They count as null only if the [Process] has the symbol __pthread_keys.
func (r *Runtime) Specific(tp uint64, key uint32) (uint64, error) {
	if _, err := r.Thread(tp); err != nil {
		return 0, err
	}
	return r.library.specific(tp, key)
}

// Specifics returns the result of [Runtime.Specific] for each key for which that is not null.
func (r *Runtime) Specifics(tp uint64) (map[uint32]uint64, error) {
	if _, err := r.Thread(tp); err != nil {
		return nil, err
	}
	return r.library.specifics(tp)
}

// IsKeyTable reports whether memory has the shape of glibc's __pthread_keys once a key has been created.
// It checks a guess at that symbol's address in a stripped file.
func (r *Runtime) IsKeyTable(addr uint64) bool {
	const maxSequence = 1 << 40 // it counts creations and deletions
	words, err := r.words(addr, 2*glibcKeyCount, "memory")
	if err != nil || words[0] == 0 {
		return false
	}
	// A new key is the lowest that is free, so those that were ever used come first.
	for unused := false; len(words) > 0; words = words[2:] {
		sequence, destructor := words[0], words[1]
		unused = unused || sequence == 0
		if unused && sequence|destructor != 0 || sequence > maxSequence || destructor != 0 && destructor < pageSize {
			return false
		}
	}
	return true
}

// KeyDestructors returns the destructor of each pthread key in use. It is empty unless the
// process has glibc's symbol __pthread_keys.
func (r *Runtime) KeyDestructors() (map[uint32]uint64, error) {
	addr, ok := r.Symbol("__pthread_keys")
	if !ok {
		return nil, nil
	}
	words, err := r.words(addr, 2*glibcKeyCount, "glibc's table of keys")
	destructors := map[uint32]uint64{}
	for key := range uint32(len(words) / 2) {
		if inUse := words[2*key]&1 != 0; inUse {
			destructors[key] = words[2*key+1]
		}
	}
	return destructors, err
}

const threadKeys = "the thread's keys"

func errNoKey(library string, key, count uint32) error {
	return fmt.Errorf("%w: %s has no key %d; its keys are 0 to %d", errors.ErrUnsupported, library, key, count-1)
}

func (g *glibc) specific(tp uint64, key uint32) (uint64, error) {
	if key >= glibcKeyCount {
		return 0, errNoKey("glibc", key, glibcKeyCount)
	}
	if err := g.findPthread(tp); err != nil {
		return 0, err
	}
	block, err := g.word(tp+uint64(g.pthread.anchor)+uint64(key/keysPerBlock)*wordSize, threadKeys)
	if err != nil || block == 0 {
		return 0, err
	}
	entry, err := g.words(block+uint64(key%keysPerBlock)*keyEntrySize, 2, threadKeys)
	if err != nil {
		return 0, err
	}
	return g.current(key, entry[0], entry[1])
}

// current returns a value unless its key has been deleted since, which gives the key a new sequence number.
func (g *glibc) current(key uint32, sequence, value uint64) (uint64, error) {
	if value == 0 {
		return 0, nil
	}
	if keys, ok := g.Symbol("__pthread_keys"); ok {
		now, err := g.word(keys+uint64(key)*keyEntrySize, "glibc's table of keys")
		if err != nil || now != sequence {
			return 0, err
		}
	}
	return value, nil
}

// specifics needs thread to have been called.
func (g *glibc) specifics(tp uint64) (map[uint32]uint64, error) {
	blocks, err := g.words(tp+uint64(g.pthread.anchor), glibcKeyCount/keysPerBlock, threadKeys)
	if err != nil {
		return nil, err
	}
	values := map[uint32]uint64{}
	for i, block := range blocks {
		if block == 0 {
			continue
		}
		entries, err := g.words(block, 2*keysPerBlock, threadKeys)
		if err != nil {
			return nil, err
		}
		for j := range keysPerBlock {
			key := uint32(i*keysPerBlock + j)
			value, err := g.current(key, entries[2*j], entries[2*j+1])
			if err != nil {
				return nil, err
			}
			if value != 0 {
				values[key] = value
			}
		}
	}
	return values, nil
}

func (l *musl) specific(tp uint64, key uint32) (uint64, error) {
	if key >= muslKeyCount {
		return 0, errNoKey("musl", key, muslKeyCount)
	}
	t, err := l.findPthread(tp)
	if err != nil || t.words[t.keys] == 0 {
		return 0, err
	}
	return l.word(t.words[t.keys]+uint64(key)*wordSize, threadKeys)
}

// specifics needs no sequence numbers, since musl clears a deleted key in every thread.
func (l *musl) specifics(tp uint64) (map[uint32]uint64, error) {
	t, err := l.findPthread(tp)
	if err != nil || t.words[t.keys] == 0 {
		return nil, err
	}
	words, err := l.words(t.words[t.keys], muslKeyCount, threadKeys)
	values := map[uint32]uint64{}
	for key, value := range words {
		if value != 0 {
			values[uint32(key)] = value
		}
	}
	return values, err
}
