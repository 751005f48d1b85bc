package compress

import (
	"bufio"
	"io"

	"github.com/dsnet/compress/bzip2"
)

// bzip2Chunk fills one block at the best level, with room for runs, which may grow.
const bzip2Chunk = 880_000

type bzip2Decoder struct {
	bzip2.Reader
	empty bool // Hadoop takes a file of no bytes for an empty stream
}

func newBzip2Decoder(bool) decoder { return new(bzip2Decoder) }

func (d *bzip2Decoder) reset(stream *bufio.Reader) error {
	d.empty = atEnd(stream)
	return d.Reset(stream)
}

func (d *bzip2Decoder) Read(p []byte) (int, error) {
	if d.empty {
		return 0, io.EOF
	}
	return d.Reader.Read(p)
}

func newBzip2Packer() Packer {
	w, _ := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression}) // the level is valid
	return streamPacker(w, func(out io.Writer) { _ = w.Reset(out) }, w.Close)
}

func newBzip2Writer(stream io.Writer) io.WriteCloser {
	return newChunkWriter(stream, bzip2Chunk, newBzip2Packer)
}
