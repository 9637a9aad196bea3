//go:build !linux

package ptrace

import (
	"os"
	"time"
	"unsafe"
)

func currentThread() int                                     { return 0 }
func threadExists(int) bool                                  { return false }
func notifyOfChildren(chan<- os.Signal)                      {}
func nap(d time.Duration)                                    { time.Sleep(d) }
func request(int, Thread, uintptr, uintptr) error            { return supported() }
func requestInto(int, Thread, uintptr, unsafe.Pointer) error { return supported() }
func peekSignals(Thread, int, []signalInfo) (int, error)     { return 0, supported() }
func waitID(Thread, int, *signalInfo) error                  { return supported() }
func readMemory(Thread, uint64, []byte) (int, error)         { return 0, supported() }
func robustList(Thread) (uint64, error)                      { return 0, supported() }

func readPieces(Thread, []Piece) (int, error) { return 0, supported() }
func reportStops(on bool) bool                { return on }
func raiseChildSignal()                       {}
