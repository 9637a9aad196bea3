package crash

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

// runsPanicHook recognizes the function that every panic passes through. Older versions of Rust start its name with "rust_".
func runsPanicHook(symbol string) bool { return strings.Contains(symbol, "panic_with_hook") }

// panicMessage returns the text of the newest Rust panic, or "". The standard library ships without types or
// variables, so it looks in the frame that runs the hook for its argument, a `&mut dyn PanicPayload`.
func panicMessage(s *session.Session, frames []unwind.Frame) string {
	const maxFrameWords = 512
	i := slices.IndexFunc(frames, func(frame unwind.Frame) bool {
		_, symbol, ok := s.SymbolAt(frame.LookupPC)
		return ok && runsPanicHook(symbol.Name)
	})
	if i < 0 || i+1 == len(frames) {
		return ""
	}
	callee, caller := frames[i], frames[i+1]
	sp, _ := callee.Word(s.Target.Arch().SP)
	words := readWords(s, sp, min((callee.CFA-sp)/wordSize, maxFrameWords))
	for j := 1; j < len(words); j++ {
		// The payload is a local of the caller, which rules out the stale ones of earlier panics elsewhere.
		if payload := words[j-1]; callee.CFA <= payload && payload < caller.CFA {
			if text, ok := payloadText(s, payload, words[j]); ok {
				return text
			}
		}
	}
	return ""
}

// payloadText reads a payload, whose type is told by the names of the methods in its vtable.
func payloadText(s *session.Session, payload, vtable uint64) (string, bool) {
	const header, methods = 3, 3 // the header is drop, size and alignment
	for _, method := range readWords(s, vtable+header*wordSize, methods) {
		_, symbol, _ := s.SymbolAt(method)
		switch fields := readWords(s, payload, 4); {
		case fields == nil:
		case strings.Contains(symbol.Name, "StaticStrPayload"):
			return rustText(s, fields[0], fields[1])
		case strings.Contains(symbol.Name, "FormatStringPayload"):
			return formattedText(s, fields)
		}
	}
	return "", false
}

// formattedText finds the String in a payload that also holds a reference to the format. The compiler orders the
// fields as it likes, but the capacity and the length are the two that are no addresses.
func formattedText(s *session.Session, fields []uint64) (string, bool) {
	isAddress := func(word uint64) bool { return readWords(s, word&^(wordSize-1), 1) != nil }
	// Each order has the places of the text's address, its capacity and its length.
	for _, order := range [][3]int{{1, 0, 2}, {0, 1, 2}, {2, 1, 3}, {1, 2, 3}} {
		data, capacity, length := fields[order[0]], fields[order[1]], fields[order[2]]
		if length <= capacity && capacity < 1<<63 && isAddress(data) && !isAddress(capacity) && !isAddress(length) {
			return rustText(s, data, length)
		}
	}
	return "", false
}

func rustText(s *session.Session, addr, length uint64) (string, bool) {
	text := make([]byte, min(length, maxMessage))
	if s.Target.ReadMemory(addr, text) != nil || length <= maxMessage && !utf8.Valid(text) {
		return "", false
	}
	return string(text), true
}

// readWords returns nil if the memory cannot be read.
func readWords(s *session.Session, addr, count uint64) (words []uint64) {
	data := make([]byte, count*wordSize)
	if s.Target.ReadMemory(addr, data) != nil {
		return nil
	}
	for word := range slices.Chunk(data, wordSize) {
		words = append(words, cursor.LittleEndian(word))
	}
	return words
}
