package record

import (
	"io"
	"io/fs"
	"sync"

	"pipemr/internal/eof"
)

// Concat is several inputs as one Source. It holds one open at a time. After a
// failure it may be closed while another goroutine is still in Next.
type Concat struct {
	left    []Opener
	current Source

	mu     sync.Mutex
	closer io.Closer // of current
	closed bool
}

// NewConcat reads the inputs in order.
func NewConcat(inputs []Opener) *Concat { return &Concat{left: inputs} }

// Next implements Source.
func (c *Concat) Next(buf []byte) (Block, error) {
	for c.current != nil || len(c.left) > 0 {
		if c.current == nil {
			src, closer, err := c.left[0]()
			if err == nil {
				err = c.hold(closer)
			}
			if err != nil {
				return Block{}, err
			}
			c.current, c.left = src, c.left[1:]
		}
		if block, err := c.current.Next(buf); !eof.Clean(err) {
			return block, err
		}
		if err := c.hold(nil); err != nil {
			return Block{}, err
		}
		c.current = nil
	}
	return Block{}, io.EOF
}

// hold closes the input that is open, if any, and takes charge of next.
func (c *Concat) hold(next io.Closer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		if next != nil {
			_ = next.Close() // nothing was read from it
		}
		return fs.ErrClosed
	}
	return c.swap(next)
}

func (c *Concat) swap(next io.Closer) (err error) {
	if c.closer != nil {
		err = c.closer.Close()
	}
	c.closer = next
	return err
}

// Close closes the input that is open, if any.
func (c *Concat) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.swap(nil)
}
