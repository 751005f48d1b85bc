package record

import (
	"io"

	"pipemr/internal/eof"
)

// Concat is several inputs as one Source. It holds one open at a time.
type Concat struct {
	left    []Opener
	current Source
	closer  io.Closer
}

// NewConcat reads the inputs in order.
func NewConcat(inputs []Opener) *Concat { return &Concat{left: inputs} }

// Next implements Source.
func (c *Concat) Next(buf []byte) (Block, error) {
	for c.current != nil || len(c.left) > 0 {
		if c.current == nil {
			src, closer, err := c.left[0]()
			if err != nil {
				return Block{}, err
			}
			c.current, c.closer, c.left = src, closer, c.left[1:]
		}
		if block, err := c.current.Next(buf); !eof.Clean(err) {
			return block, err
		}
		if err := c.Close(); err != nil {
			return Block{}, err
		}
	}
	return Block{}, io.EOF
}

// Current is the input that the last block came from.
func (c *Concat) Current() Source { return c.current }

// Close closes the input that is open, if any.
func (c *Concat) Close() error {
	if c.current == nil {
		return nil
	}
	c.current = nil
	return c.closer.Close()
}
