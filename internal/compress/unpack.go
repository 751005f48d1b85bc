package compress

import (
	"bufio"
	"bytes"
	"errors"
	"slices"

	"pipemr/internal/eof"
)

// ErrTooLarge means that a stream holds more than its reader allowed.
var ErrTooLarge = errors.New("the data unpacks to more than its limit")

// Unpacker is the inverse of a Packer.
type Unpacker struct {
	codec    *Codec
	decoder  decoder
	packed   bytes.Reader
	buffered *bufio.Reader
}

// NewUnpacker returns an Unpacker of this codec.
func (c *Codec) NewUnpacker() *Unpacker {
	return &Unpacker{codec: c, decoder: c.newDecoder(false), buffered: bufio.NewReader(nil)}
}

// Append appends what the whole stream packed holds, at most limit bytes, to dst.
func (u *Unpacker) Append(dst, packed []byte, limit int) ([]byte, error) {
	u.packed.Reset(packed)
	u.buffered.Reset(&u.packed)
	err := u.decoder.reset(u.buffered)
	for start := len(dst); err == nil; {
		if len(dst) == cap(dst) {
			dst = slices.Grow(dst, max(512, min(len(dst), limit-(len(dst)-start)+1)))
		}
		var n int
		n, err = u.decoder.Read(dst[len(dst):cap(dst)])
		if dst = dst[:len(dst)+n]; len(dst)-start > limit {
			return nil, ErrTooLarge
		} else if eof.Clean(err) {
			return dst, nil
		}
	}
	return nil, u.codec.explain(err)
}
