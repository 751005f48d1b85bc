package input

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"pipemr/internal/eof"
	"pipemr/internal/format"
	"pipemr/internal/record"
)

// Chain is several files as one record.Source. It holds one open at a time.
type Chain struct {
	Format format.Spec // as that of the first file's Reader

	first   File
	left    []File
	options Options
	current atomic.Pointer[Reader] // Close may be called during Next
}

// OpenChain opens the first of files, or the part of it that is given.
func OpenChain(files []File, part *Range, options Options) (*Chain, error) {
	c := &Chain{Format: options.Format, options: options}
	if len(files) > 0 {
		r, err := Open(Split{files[0], part}, options)
		if err != nil {
			return nil, err
		}
		c.Format, c.first, c.left = r.Format, files[0], files[1:]
		c.current.Store(r)
	}
	return c, nil
}

// OpenLike opens a file that is to be read together with first, whose Reader has
// the given Format.
func OpenLike(file, first File, like format.Spec, options Options) (*Reader, error) {
	r, err := Open(Split{File: file}, options)
	if err != nil {
		return nil, err
	}
	wantKey, wantValue := like.Kinds()
	if key, value := r.Format.Kinds(); key != wantKey || value != wantValue {
		_ = r.Close()
		return nil, fmt.Errorf("%s holds pairs of %v and %v, but %s holds %v and %v; read them one at a time",
			file.Name(), key, value, first.Name(), wantKey, wantValue)
	}
	return r, nil
}

// Next implements record.Source.
func (c *Chain) Next(buf []byte) (record.Block, error) {
	for r := c.current.Load(); r != nil; {
		block, err := r.Next(buf)
		if !eof.Clean(err) || len(c.left) == 0 {
			return block, err
		}
		_ = r.Close() // it was only read
		if r, err = OpenLike(c.left[0], c.first, c.Format, c.options); err != nil {
			return block, err
		}
		c.left = c.left[1:]
		c.current.Store(r)
	}
	return record.Block{}, io.EOF
}

// Verbatim is that of the current Reader.
func (c *Chain) Verbatim() *os.File { return c.current.Load().Verbatim() }

// Close closes the file that is open.
func (c *Chain) Close() error {
	if r := c.current.Load(); r != nil {
		return r.Close()
	}
	return nil
}
