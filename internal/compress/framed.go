package compress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"pipemr/internal/eof"
)

// Hadoop frames bare snappy and LZ4 blocks itself. A stream is a run of blocks: an
// int32 plain size, then chunks that add up to it, each an int32 size and its bytes.

// The most plain bytes whose chunk is sure to fit Hadoop's buffer of 256 KiB.
const (
	snappyChunk = 218422
	lz4Chunk    = 261100
)

// maxExpansion bounds how much a byte of snappy or LZ4 can unpack to, so that a
// claimed size is never trusted further than the bytes that have arrived.
const maxExpansion = 255

// framedPacker frames what encode makes of each chunk, given bound(len(chunk)) bytes of room.
func framedPacker(chunkSize int, bound func(int) int, encode func(room, chunk []byte) int) Packer {
	return func(dst, data []byte) []byte {
		if len(data) == 0 {
			return append(dst, 0, 0, 0, 0)
		}
		for chunk := range slices.Chunk(data, chunkSize) {
			dst = slices.Grow(binary.BigEndian.AppendUint32(dst, uint32(len(chunk))), 4+bound(len(chunk)))
			size := encode(dst[len(dst)+4:cap(dst)], chunk)
			dst = binary.BigEndian.AppendUint32(dst, uint32(size))
			dst = dst[:len(dst)+size]
		}
		return dst
	}
}

func newSnappyPacker() Packer {
	return framedPacker(snappyChunk, snappy.MaxEncodedLen, func(room, chunk []byte) int {
		return len(snappy.Encode(room, chunk))
	})
}

func newLz4Packer() Packer {
	var compressor lz4.Compressor
	return framedPacker(lz4Chunk, lz4.CompressBlockBound, func(room, chunk []byte) int {
		size, _ := compressor.CompressBlock(chunk, room) // fails only for lack of room
		return size
	})
}

func newSnappyWriter(stream io.Writer) io.WriteCloser {
	return newChunkWriter(stream, 4*snappyChunk, newSnappyPacker)
}

func newLz4Writer(stream io.Writer) io.WriteCloser {
	return newChunkWriter(stream, 4*lz4Chunk, newLz4Packer)
}

type framedDecoder struct {
	// decode unpacks a chunk of at most limit plain bytes, into buf if it has room.
	decode func(buf, packed []byte, limit int) ([]byte, error)
	// Files that start with ownMagic are in the format of the codec's own tool.
	ownMagic  string
	ownReader func(*bufio.Reader) io.Reader

	stream *bufio.Reader
	own    io.Reader
	packed bytes.Buffer
	plain  []byte
	taken  int // of plain
	due    int // plain bytes that the current block has yet to yield
}

var errChunkTooLarge = errors.New("a chunk is larger than its block")

func newSnappyDecoder(bool) decoder {
	return &framedDecoder{
		ownMagic:  "\xff\x06\x00\x00",
		ownReader: func(stream *bufio.Reader) io.Reader { return snappy.NewReader(stream) },
		decode: func(buf, packed []byte, limit int) ([]byte, error) {
			if size, err := snappy.DecodedLen(packed); err == nil && size > limit {
				return nil, errChunkTooLarge
			}
			return snappy.Decode(buf[:cap(buf)], packed)
		},
	}
}

func newLz4Decoder(bool) decoder {
	return &framedDecoder{
		ownMagic:  "\x04\x22\x4d\x18",
		ownReader: func(stream *bufio.Reader) io.Reader { return lz4.NewReader(stream) },
		decode: func(buf, packed []byte, limit int) ([]byte, error) {
			buf = slices.Grow(buf[:0], limit)[:limit]
			size, err := lz4.UncompressBlock(packed, buf)
			return buf[:max(size, 0)], err
		},
	}
}

func (d *framedDecoder) reset(stream *bufio.Reader) error {
	d.stream, d.own, d.plain, d.taken, d.due = stream, nil, d.plain[:0], 0, 0
	if magic, _ := stream.Peek(len(d.ownMagic)); string(magic) == d.ownMagic {
		d.own = d.ownReader(stream)
	}
	return nil
}

func (d *framedDecoder) Read(p []byte) (int, error) {
	if d.own != nil {
		return d.own.Read(p)
	}
	for d.taken == len(d.plain) {
		if d.due == 0 && atEnd(d.stream) {
			return 0, io.EOF
		}
		if err := d.step(); eof.Clean(err) {
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
	}
	n := copy(p, d.plain[d.taken:])
	d.taken += n
	return n, nil
}

// step reads the size of a block, or one of its chunks.
func (d *framedDecoder) step() error {
	word, err := d.stream.Peek(4)
	if err != nil {
		return err
	}
	size := int(int32(binary.BigEndian.Uint32(word)))
	_, _ = d.stream.Discard(4)
	switch {
	case size < 0:
		return fmt.Errorf("negative length %d", size)
	case d.due == 0:
		d.due = size
		return nil
	case size > 2*d.due+64:
		return errChunkTooLarge
	}
	d.packed.Reset()
	if _, err := io.CopyN(&d.packed, d.stream, int64(size)); err != nil {
		return err
	}
	plain, err := d.decode(d.plain, d.packed.Bytes(), min(d.due, maxExpansion*size))
	if err == nil {
		d.plain, d.taken, d.due = plain, 0, d.due-len(plain)
	}
	return err
}
