package compress

import (
	"bufio"
	"hash"
	"hash/adler32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/pgzip"

	"pipemr/internal/eof"
)

const deflateChunk = 1 << 20

// gzipDecoder is not pgzip's reader, which misses some cuts.
type gzipDecoder struct{ gzip.Reader }

func newGzipDecoder(bool) decoder { return new(gzipDecoder) }

func (d *gzipDecoder) reset(stream *bufio.Reader) error { return d.Reset(stream) }

func newGzipPacker() Packer {
	w := gzip.NewWriter(nil)
	return streamPacker(w, w.Reset, w.Close)
}

func newGzipWriter(stream io.Writer) io.WriteCloser {
	w := pgzip.NewWriter(stream)
	_ = w.SetConcurrency(deflateChunk, workers()+1) // fails only for sizes out of range
	return w
}

// zlibDecoder goes on to the next member, where the library's reader stops.
type zlibDecoder struct {
	stream *bufio.Reader
	member io.Reader
}

func newZlibDecoder(bool) decoder { return new(zlibDecoder) }

func (d *zlibDecoder) reset(stream *bufio.Reader) error {
	d.stream = stream
	if member, ok := d.member.(zlib.Resetter); ok {
		return member.Reset(stream, nil)
	}
	member, err := zlib.NewReader(stream)
	if err == nil {
		d.member = member
	}
	return err
}

func (d *zlibDecoder) Read(p []byte) (int, error) {
	n, err := d.member.Read(p)
	if eof.Clean(err) && !atEnd(d.stream) {
		err = d.reset(d.stream)
	}
	return n, err
}

func newZlibPacker() Packer {
	w := zlib.NewWriter(nil)
	return streamPacker(w, w.Reset, w.Close)
}

// zlibWriter joins chunks that end in a sync flush into a single member, since
// most zlib readers see only the first.
type zlibWriter struct {
	chunks *ChunkWriter
	sum    hash.Hash32
}

func newZlibWriter(stream io.Writer) io.WriteCloser {
	chunks := newChunkWriter(stream, deflateChunk, func() Packer {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
		return streamPacker(w, w.Reset, w.Flush)
	})
	_, chunks.err = io.WriteString(stream, "\x78\x9c")
	return zlibWriter{chunks, adler32.New()}
}

func (w zlibWriter) Write(p []byte) (int, error) {
	w.sum.Write(p)
	return w.chunks.Write(p)
}

func (w zlibWriter) Close() error {
	if err := w.chunks.Close(); err != nil {
		return err
	}
	const emptyFinalBlock = "\x03\x00"
	_, err := w.chunks.stream.Write(w.sum.Sum([]byte(emptyFinalBlock)))
	return err
}
