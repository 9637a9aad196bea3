// Package crash tests crash, exception and the printer of std::exception_ptr on programs that die in many ways.
package crash
