package inflate

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"
)

var levels = []int{zlib.NoCompression, zlib.BestSpeed, zlib.DefaultCompression, zlib.HuffmanOnly}

func deflate(t testing.TB, data []byte, level int) []byte {
	var packed bytes.Buffer
	w, err := zlib.NewWriterLevel(&packed, level)
	if err == nil {
		_, err = w.Write(data)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// sample mixes skewed literals, which get long codes, with matches of every length and distance.
func sample(random *rand.Rand, size int) []byte {
	data := []byte{0}
	for len(data) < size {
		for range random.IntN(8) {
			data = append(data, byte(random.ExpFloat64()*12))
		}
		distance := 1 + random.IntN(min(len(data), 1<<random.IntN(16)))
		for range random.IntN(1 << random.IntN(10)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data[:size]
}

func TestRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := [][]byte{bytes.Repeat([]byte{0xff}, 2*outputSize)}
	for _, size := range []int{0, 1, 50, 5000, inputSize, outputSize - spare, 5 * outputSize} {
		inputs = append(inputs, sample(random, size))
	}
	for _, want := range inputs {
		for _, level := range levels {
			got, err := io.ReadAll(NewReader(iotest.HalfReader(bytes.NewReader(deflate(t, want, level)))))
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("%d bytes at level %d: got %d, %v", len(want), level, len(got), err)
			}
		}
	}
}

func TestCutStreamGivesOnlyTrueBytes(t *testing.T) {
	want := sample(rand.New(rand.NewPCG(3, 4)), 300)
	for _, level := range levels {
		packed := deflate(t, want, level)
		for n := range packed {
			got, err := io.ReadAll(NewReader(bytes.NewReader(packed[:n])))
			if !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(want, got) {
				t.Fatalf("level %d, cut to %d of %d bytes: got %d, %v", level, n, len(packed), len(got), err)
			}
		}
	}
}

func TestSourceErrorIsPassedOn(t *testing.T) {
	if _, err := io.ReadAll(NewReader(iotest.ErrReader(os.ErrClosed))); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func agreeWithLibrary(t *testing.T, packed []byte) {
	const wantsDictionary = 0x20 // the library accepts an empty one
	if len(packed) > 1 && packed[1]&wantsDictionary != 0 {
		return
	}
	var want []byte
	oracle, wantErr := zlib.NewReader(bytes.NewReader(packed))
	if wantErr == nil {
		want, wantErr = io.ReadAll(oracle)
	}
	got, err := io.ReadAll(NewReader(bytes.NewReader(packed)))
	// Output before an error is compared too, since the checksum rejects nearly every damaged stream.
	n := min(len(got), len(want))
	if (err == nil) != (wantErr == nil) || errors.Is(err, errChecksum) != errors.Is(wantErr, zlib.ErrChecksum) ||
		!bytes.Equal(got[:n], want[:n]) || err == nil && len(got) != len(want) {
		t.Fatalf("%x: got %d bytes, %v; want %d, %v", packed, len(got), err, len(want), wantErr)
	}
}

func TestDamagedStreams(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, size := range []int{20, 2000} {
		for _, level := range levels {
			packed := deflate(t, sample(random, size), level)
			for range 150 {
				damaged := bytes.Clone(packed)
				damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
				agreeWithLibrary(t, damaged)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, level := range levels {
		f.Add(deflate(f, sample(rand.New(rand.NewPCG(7, 8)), 600), level))
		f.Add(deflate(f, []byte("abcabcabc"), level))
	}
	f.Fuzz(agreeWithLibrary)
}
