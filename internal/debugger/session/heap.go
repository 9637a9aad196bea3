package session

import (
	"slices"

	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/debugger/heap/glibc"
)

// Heap returns the target's memory as of the latest Refresh.
func (s *Session) Heap() (*heap.Heap, error) {
	if s.heap != nil && slices.Equal(s.heapAllocators, s.allocators) {
		return s.heap, nil
	}
	h, err := heap.New(s.Program, s.Stacks, s.threads, append(slices.Clone(s.allocators), glibc.Allocator{}))
	s.heap, s.heapAllocators = h, s.allocators
	return h, err
}

// DefineAllocator puts a user's allocator before the C library's, in place of any of the same name. It must be comparable.
func (s *Session) DefineAllocator(allocator heap.Allocator) {
	others := slices.DeleteFunc(slices.Clone(s.allocators), func(a heap.Allocator) bool { return a.Name() == allocator.Name() })
	s.allocators = slices.Concat(others, []heap.Allocator{allocator})
}

// Allocator returns the user's allocator of a name, or nil.
func (s *Session) Allocator(name string) heap.Allocator {
	if i := slices.IndexFunc(s.allocators, func(a heap.Allocator) bool { return a.Name() == name }); i >= 0 {
		return s.allocators[i]
	}
	return nil
}
