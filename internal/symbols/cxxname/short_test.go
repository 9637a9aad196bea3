package cxxname

import "testing"

func TestShort(t *testing.T) {
	const text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	for long, want := range map[string]string{
		"uint64_t *": "uint64_t *",
		"std::map<" + text + ", int, std::less<" + text + " >, std::allocator<std::pair<const " + text + ", int> > >": "std::map<std::string, int>",
		"std::set<int, std::greater<int>, std::allocator<int> >[2]":                                                   "std::set<int, std::greater<int>>[2]",
		"Pool<int, std::allocator<int> >":                                                                             "Pool<int, std::allocator<int>>",
	} {
		if got := Short(long); got != want {
			t.Errorf("Short(%q) = %q, want %q", long, got, want)
		}
	}
}
