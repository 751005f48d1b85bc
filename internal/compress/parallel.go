package compress

import (
	"io"
	"io/fs"
	"math"

	"pipemr/internal/limits"
)

// maxWorkers bounds the memory of a stream on a large machine.
const maxWorkers = 32

func workers() int { return min(limits.CPUs(), maxWorkers) }

// ChunkWriter packs chunks on all cores, and writes each in one call, in order. A
// stream of no bytes is one empty chunk. All writing happens inside the methods, so
// a writer that is abandoned needs no stopping.
type ChunkWriter struct {
	stream    io.Writer
	size      int
	newPacker func() Packer
	ring      []chunk
	filling   int // index in ring
	started   bool
	err       error
}

type chunk struct {
	plain, packed []byte
	pack          Packer
	done          chan struct{} // nil unless the chunk was handed to a goroutine
}

// NewChunkWriter ends chunks only where Cut is called.
func NewChunkWriter(stream io.Writer, newPacker func() Packer) *ChunkWriter {
	return newChunkWriter(stream, math.MaxInt, newPacker)
}

func newChunkWriter(stream io.Writer, size int, newPacker func() Packer) *ChunkWriter {
	return &ChunkWriter{stream: stream, size: size, newPacker: newPacker, ring: make([]chunk, workers()+2)}
}

func (w *ChunkWriter) Write(p []byte) (written int, err error) {
	for w.err == nil && written < len(p) {
		c := &w.ring[w.filling]
		n := min(len(p)-written, w.size-len(c.plain))
		if c.plain == nil {
			c.plain = make([]byte, 0, cap(w.ring[0].plain))
		}
		c.plain = append(c.plain, p[written:written+n]...)
		if written += n; len(c.plain) == w.size {
			w.Cut()
		}
	}
	return written, w.err
}

// Cut ends the current chunk. An error shows at the next Write or Close.
func (w *ChunkWriter) Cut() {
	if w.err == nil {
		w.start(&w.ring[w.filling])
		w.advance()
	}
}

func (w *ChunkWriter) start(c *chunk) {
	w.started, c.done = true, make(chan struct{})
	go func() {
		if c.pack == nil {
			c.pack = w.newPacker()
		}
		c.packed = c.pack(c.packed[:0], c.plain)
		close(c.done)
	}()
}

// advance moves on to the oldest chunk, and writes what it holds.
func (w *ChunkWriter) advance() {
	w.filling = (w.filling + 1) % len(w.ring)
	if c := &w.ring[w.filling]; c.done != nil && w.err == nil {
		<-c.done
		c.plain, c.done = c.plain[:0], nil
		_, w.err = w.stream.Write(c.packed)
	}
}

// Close writes all that is left. It does not close the stream.
func (w *ChunkWriter) Close() (err error) {
	if c := &w.ring[w.filling]; w.err == nil && (len(c.plain) > 0 || !w.started) {
		w.start(c)
	}
	for range w.ring {
		w.advance()
	}
	err, w.err = w.err, fs.ErrClosed
	return err
}

// appender lets a library's writer append to a slice. It cannot fail.
type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}

// streamPacker makes a Packer of a library's writer, which end finishes.
func streamPacker(w io.Writer, reset func(io.Writer), end func() error) Packer {
	var out appender
	return func(dst, data []byte) []byte {
		out = dst
		reset(&out)
		_, _ = w.Write(data)
		_ = end()
		return out
	}
}
