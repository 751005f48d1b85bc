package compress

import (
	"io"
	"io/fs"
	"sync"

	"pipemr/internal/eof"
)

const (
	aheadBuffers = 4
	aheadSize    = 256 << 10
)

// aheadReader hands over what a goroutine has decoded.
type aheadReader struct {
	filled  chan piece
	free    chan []byte
	stop    func()
	stopped chan struct{}
	current piece
	taken   int // of current.data
}

// piece is a run of bytes, and the error that follows them.
type piece struct {
	data []byte
	err  error
}

func readAhead(dec decoder, explain func(error) error) *aheadReader {
	r := &aheadReader{filled: make(chan piece, aheadBuffers), free: make(chan []byte, aheadBuffers), stopped: make(chan struct{})}
	r.stop = sync.OnceFunc(func() { close(r.stopped) })
	for range aheadBuffers - 1 { // the first Read frees one more
		r.free <- nil
	}
	go func() {
		if closer, ok := dec.(io.Closer); ok {
			defer closer.Close()
		}
		for next := (piece{}); next.err == nil; {
			select {
			case buf := <-r.free:
				if next = fill(dec, buf); next.err != nil && !eof.Clean(next.err) {
					next.err = explain(next.err)
				}
				r.filled <- next
			case <-r.stopped:
				return
			}
		}
	}()
	return r
}

// fill is io.ReadFull, except that it keeps a clean end apart from a cut stream.
func fill(dec io.Reader, buf []byte) (p piece) {
	if buf == nil {
		buf = make([]byte, aheadSize)
	}
	p.data = buf[:0]
	for p.err == nil && len(p.data) < aheadSize {
		var n int
		n, p.err = dec.Read(buf[len(p.data):aheadSize])
		p.data = buf[:len(p.data)+n]
	}
	return p
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for r.taken == len(r.current.data) {
		if r.current.err != nil {
			return 0, r.current.err
		}
		r.free <- r.current.data
		select {
		case r.current = <-r.filled:
		case <-r.stopped:
			r.current = piece{err: fs.ErrClosed}
		}
		r.taken = 0
	}
	n := copy(p, r.current.data[r.taken:])
	r.taken += n
	return n, nil
}

// Close does not wait for the goroutine, which may be blocked on a pipe.
func (r *aheadReader) Close() error {
	r.stop()
	return nil
}
