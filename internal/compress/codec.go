// Package compress reads and writes the streams of Hadoop's codecs.
//
// A reader takes all concatenated members as one stream, and returns io.EOF only
// at a clean end: a cut, a bad checksum or trailing bytes are errors. A writer
// uses every core, and its bytes do not depend on how many there are.
package compress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/eof"
)

// Codec is one form of compression.
type Codec struct {
	Name  string // as a user writes it
	Ext   string // with its dot
	Class string // the full name of Hadoop's class

	newDecoder func(parallel bool) decoder
	newPacker  func() Packer
	newWriter  func(io.Writer) io.WriteCloser
}

// A decoder reads the stream that it was last reset to.
type decoder interface {
	io.Reader
	reset(stream *bufio.Reader) error
}

// A Packer appends data to dst as one whole stream. It is for many small streams,
// and is not safe for concurrent use.
type Packer func(dst, data []byte) []byte

const classPrefix = "org.apache.hadoop.io.compress."

// Deflate is Hadoop's default codec.
var Deflate = &Codec{"deflate", ".deflate", classPrefix + "DefaultCodec", newZlibDecoder, newZlibPacker, newZlibWriter}

var codecs = []*Codec{
	Deflate,
	{"gzip", ".gz", classPrefix + "GzipCodec", newGzipDecoder, newGzipPacker, newGzipWriter},
	{"bzip2", ".bz2", classPrefix + "BZip2Codec", newBzip2Decoder, newBzip2Packer, newBzip2Writer},
	{"zstd", ".zst", classPrefix + "ZStandardCodec", newZstdDecoder, newZstdPacker, newZstdWriter},
	{"snappy", ".snappy", classPrefix + "SnappyCodec", newSnappyDecoder, newSnappyPacker, newSnappyWriter},
	{"lz4", ".lz4", classPrefix + "Lz4Codec", newLz4Decoder, newLz4Packer, newLz4Writer},
}

func find(match func(*Codec) bool) *Codec {
	if i := slices.IndexFunc(codecs, match); i >= 0 {
		return codecs[i]
	}
	return nil
}

// ForPath is the codec that a file's last extension names, in any letter case, or nil.
func ForPath(path string) *Codec {
	return find(func(c *Codec) bool { return strings.EqualFold(filepath.Ext(path), c.Ext) })
}

// ByName is the codec with this name or extension, or nil.
func ByName(name string) *Codec {
	return find(func(c *Codec) bool { return strings.EqualFold(name, c.Name) || strings.EqualFold(name, c.Ext[1:]) })
}

// ByClass is the codec with this full class name, or nil.
func ByClass(class string) *Codec {
	if class == classPrefix+"DeflateCodec" {
		return Deflate
	}
	return find(func(c *Codec) bool { return class == c.Class })
}

// Names lists the codecs.
func Names() (names []string) {
	for _, codec := range codecs {
		names = append(names, codec.Name)
	}
	return names
}

// NewReader decompresses stream in the background, a little ahead of its consumer.
// Closing the reader stops that work, and does not close stream.
func (c *Codec) NewReader(stream io.Reader) (io.ReadCloser, error) {
	dec := c.newDecoder(true)
	if err := dec.reset(bufio.NewReaderSize(stream, 128<<10)); err != nil {
		return nil, c.explain(err)
	}
	return readAhead(dec, c.explain), nil
}

// NewWriter compresses to stream. Closing the writer ends the compressed stream,
// which is valid even if empty, and does not close stream.
func (c *Codec) NewWriter(stream io.Writer) io.WriteCloser { return c.newWriter(stream) }

// NewPacker returns a Packer of this codec.
func (c *Codec) NewPacker() Packer { return c.newPacker() }

// explain words an error of a decoder, for which even io.EOF is a failure.
func (c *Codec) explain(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s data is cut short", c.Name)
	}
	return fmt.Errorf("the data is damaged or is not %s (%w)", c.Name, err)
}

// atEnd reports whether stream has no more bytes.
func atEnd(stream *bufio.Reader) bool {
	_, err := stream.Peek(1)
	return eof.Clean(err)
}
