// The libc++ that is linked has the usual layout of strings, so a build with another brings its own code.
#include <string>
template class std::basic_string<char>;
template class std::basic_string<wchar_t>;
