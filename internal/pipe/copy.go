package pipe

import (
	"io"
	"sync"
)

var blocks = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Copy is io.Copy with a large buffer that is used again. It hides the streams'
// other methods, since those of an os.File would bring a small buffer of their own.
func Copy(w io.Writer, r io.Reader) error {
	block := blocks.Get().(*[128 << 10]byte)
	defer blocks.Put(block)
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, block[:])
	return err
}
