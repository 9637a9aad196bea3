//go:build !linux

package main

import "errors"

func keepDebugHooks() error { return errors.ErrUnsupported }
