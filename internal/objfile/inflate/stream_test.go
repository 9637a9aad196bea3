package inflate

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
)

func streamOf(packed []byte, size int, spanSize uint64) *Stream {
	return newStream(bytes.NewReader(packed), uint64(len(packed)), uint64(size), spanSize)
}

// readAll walks from the start, and counts the spans that came from guesses.
func readAll(s *Stream, idleCores float64) (data []byte, guessed int, err error) {
	w := s.Walk(0, s.size, idleCores)
	defer w.Close()
	for {
		span, err := w.Next()
		if errors.Is(err, io.EOF) {
			return data, w.guessed, nil
		} else if err != nil {
			return data, w.guessed, err
		}
		data = append(data, span.Data...)
		s.Reuse(span)
	}
}

func TestStreamIsEnteredAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	want := sample(random, 4<<20)
	for _, level := range levels {
		for _, idleCores := range []float64{0, 1, 8} {
			packed := deflate(t, want, level)
			first := streamOf(packed, len(want), 100<<10)
			if got, _, err := readAll(first, idleCores); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("level %d, %v idle cores: got %d bytes, %v", level, idleCores, len(got), err)
			}
			var saved bytes.Buffer
			if err := first.Save(&saved); err != nil {
				t.Fatal(err)
			}
			later := streamOf(packed, len(want), 100<<10)
			later.Restore(saved.Bytes())
			for range 5 {
				at := random.Uint64N(uint64(len(want)))
				w := later.Walk(at, at+1, idleCores)
				span, err := w.Next()
				if w.Close(); err != nil || at < span.Offset || at >= span.End() || !bytes.Equal(span.Data, want[span.Offset:span.End()]) {
					t.Errorf("level %d: the first span for %d is from %d to %d, or differs: %v", level, at, span.Offset, span.End(), err)
				}
			}
		}
	}
}

// checkGuesses makes a guess for every span, whatever the scheduler does, and returns how many fit.
func checkGuesses(t *testing.T, s *Stream, want []byte) (fitting int) {
	g := guesses.Get().(*guess)
	defer guesses.Put(g)
	for i := 1; i < len(s.points)-1; i++ {
		start, next := s.points[i], s.points[i+1]
		if g.make(s, uint64(i)*s.stride, uint64(i+1)*s.stride); !g.fits(start, s.size) {
			continue
		}
		fitting++
		end := g.end(start)
		data := g.resolve(nil)
		if end.bit != next.bit || !bytes.Equal(end.window, next.window) || !bytes.Equal(data, want[start.offset:next.offset]) ||
			joinSums(start.sum, checksum(data), uint64(len(data))) != next.sum {
			t.Errorf("the guess for span %d fits but is wrong", i)
		}
	}
	return fitting
}

func TestGuessesFitAndAreRight(t *testing.T) {
	want := sample(rand.New(rand.NewPCG(11, 12)), 8<<20)
	s := streamOf(deflate(t, want, zlib.BestSpeed), len(want), 256<<10)
	if _, _, err := readAll(s, 0); err != nil {
		t.Fatal(err)
	}
	if fitting := checkGuesses(t, s, want); fitting < len(s.points)/2 {
		t.Errorf("only %d of %d guesses fit", fitting, len(s.points))
	}
}

func TestWrongAccessPointsGiveNoWrongBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	want := sample(random, 1<<20)
	packed := deflate(t, want, zlib.BestSpeed)
	s := streamOf(packed, len(want), 100<<10)
	var saved bytes.Buffer
	if _, _, err := readAll(s, 0); errors.Join(err, s.Save(&saved)) != nil {
		t.Fatal(err)
	}
	const recordSize = 21
	for i := range 2 * recordSize {
		damaged := bytes.Clone(saved.Bytes())
		for n := range 1 + i/recordSize*1000 { // a field, or a stretch of the window
			damaged[i+i/recordSize*(history-2000)+n] ^= 4
		}
		s := streamOf(packed, len(want), 100<<10)
		s.Restore(damaged)
		if got, _, err := readAll(s, 8); !bytes.HasPrefix(want, got) || err == nil && len(got) != len(want) {
			t.Errorf("damage %d: got %d bytes, %v", i, len(got), err)
		}
	}
}

// FuzzStream puts a stream of many blocks behind an intact start, so that there is a window to guess past.
func FuzzStream(f *testing.F) {
	var packed bytes.Buffer
	w, content := zlib.NewWriter(&packed), sample(rand.New(rand.NewPCG(15, 16)), 200<<10)
	for len(content) > 0 {
		_, err := w.Write(content[:10<<10])
		content = content[10<<10:]
		if errors.Join(err, w.Flush()) != nil {
			f.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		f.Fatal(err)
	}
	packed.Write(make([]byte, inputSize)) // no guess goes near the end of the input
	for i := range uint(40) {
		f.Add(2+i*i*11, []byte{byte(i * 37)}[:i%2], uint16(i*500))
	}
	f.Fuzz(func(t *testing.T, offset uint, patch []byte, spanSize uint16) {
		damaged := bytes.Clone(packed.Bytes())
		copy(damaged[2+offset%uint(len(damaged)-inputSize):], patch)
		oracle, err := zlib.NewReader(bytes.NewReader(damaged))
		if err != nil {
			t.Fatal(err)
		}
		want, wantErr := io.ReadAll(oracle)
		s := streamOf(damaged, max(len(want), 1), 1<<10+uint64(spanSize))
		got, _, err := readAll(s, 8)
		if (err == nil) != (wantErr == nil) || !bytes.HasPrefix(want, got) || err == nil && len(got) != len(want) {
			t.Fatalf("got %d bytes, %v; want %d, %v", len(got), err, len(want), wantErr)
		}
		checkGuesses(t, s, want)
	})
}

// BenchmarkStream inflates the .debug_info of the file that TLV_BENCH_DWARF names, or else a sample.
// "in-turn" is the one step of "guessing" that cannot be shared among cores.
func BenchmarkStream(b *testing.B) {
	packed, size := benchmarkInput(b)
	open := func() *Stream { return NewStream(bytes.NewReader(packed), uint64(len(packed)), size) }
	known := open()
	walk := func(b *testing.B, s *Stream, idleCores float64) {
		w := s.Walk(0, size, idleCores)
		defer w.Close()
		for span, err := w.Next(); !errors.Is(err, io.EOF); span, err = w.Next() {
			if s.Reuse(span); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(w.guessed)/float64(len(s.points)), "guessed/span")
	}
	walk(b, known, 0)
	run := func(name string, once func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(int64(size)); b.Loop(); {
				once(b)
			}
		})
	}
	run("serial", func(b *testing.B) { walk(b, open(), 0) })
	run("guessing", func(b *testing.B) { walk(b, open(), float64(runtime.GOMAXPROCS(0)-1)) })
	run("access-points", func(b *testing.B) { walk(b, known, 0) })
	g := guesses.Get().(*guess)
	g.make(known, known.stride, 2*known.stride)
	run("in-turn", func(*testing.B) {
		for range known.points {
			g.end(known.points[1])
		}
	})
}

func benchmarkInput(b *testing.B) (packed []byte, size uint64) {
	path := os.Getenv("TLV_BENCH_DWARF")
	if path == "" {
		return deflate(b, sample(rand.New(rand.NewPCG(1, 2)), 32<<20), zlib.BestSpeed), 32 << 20
	}
	data, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		b.Fatal(err)
	}
	const headerSize = 24
	s := file.Section(".debug_info")
	return data[s.Offset+headerSize : s.Offset+s.FileSize], s.Size
}
