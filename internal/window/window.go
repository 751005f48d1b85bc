// Package window gives a parser the unread bytes of a stream as one slice, which
// grows only as bytes arrive, whatever size they claim to have.
package window

import "io"

const readSize = 256 << 10

// Window is a sliding view of a stream.
type Window struct {
	Offset int64 // in the stream, of the first unread byte

	stream io.Reader
	buf    []byte
	start  int
	err    error
}

// New looks at stream, whose first byte is at offset.
func New(stream io.Reader, offset int64) *Window { return &Window{stream: stream, Offset: offset} }

// Bytes is what has arrived and was not skipped. It is valid until more is read.
func (w *Window) Bytes() []byte { return w.buf[w.start:] }

// Skip drops the first n of Bytes.
func (w *Window) Skip(n int) {
	w.start += n
	w.Offset += int64(n)
}

// Grow reads at least one more byte, or returns the stream's error.
func (w *Window) Grow() error {
	for w.err == nil {
		if w.start > 0 {
			w.buf, w.start = w.buf[:copy(w.buf, w.Bytes())], 0
		}
		if len(w.buf) == cap(w.buf) {
			w.buf = append(make([]byte, 0, max(2*len(w.buf), readSize)), w.buf...)
		}
		var n int
		n, w.err = w.stream.Read(w.buf[len(w.buf):min(cap(w.buf), len(w.buf)+readSize)])
		if w.buf = w.buf[:len(w.buf)+n]; n > 0 {
			return nil
		}
	}
	return w.err
}

// Need reads until Bytes has n bytes, or returns the stream's error.
func (w *Window) Need(n int) error {
	for len(w.buf)-w.start < n {
		if err := w.Grow(); err != nil {
			return err
		}
	}
	return nil
}
