package compress

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/zstd"
)

// zstdChunk is the plain size of each frame that a writer makes.
const zstdChunk = 4 << 20

type zstdDecoder struct{ *zstd.Decoder }

func newZstdDecoder(parallel bool) decoder {
	cores := 1
	if parallel {
		cores = min(workers(), 4) // the stages of the library's pipeline
	}
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(cores), zstd.WithDecoderLowmem(false)) // the options are valid
	return zstdDecoder{d}
}

func (d zstdDecoder) reset(stream *bufio.Reader) error {
	if atEnd(stream) {
		return io.ErrUnexpectedEOF
	}
	return d.Reset(stream)
}

func (d zstdDecoder) Close() error {
	d.Decoder.Close()
	return nil
}

func newZstdPacker() Packer {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(zstdChunk)) // the options are valid
	return func(dst, data []byte) []byte { return w.EncodeAll(data, dst) }
}

func newZstdWriter(stream io.Writer) io.WriteCloser {
	return newChunkWriter(stream, zstdChunk, newZstdPacker)
}
