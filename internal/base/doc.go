// Package base is the layer that all others share: error codes, progress, the type model and the
// byte cursor.
//
// It imports no other layer.
package base
