// Package test holds the lab, which builds and runs fixtures, and the end-to-end tests.
//
// It may import every layer. Outside this folder, only tests may import it.
package test
