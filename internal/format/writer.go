package format

import (
	"io"

	"pipemr/internal/record"
)

// Writer writes blocks to a stream in another form.
type Writer struct {
	stream    io.Writer
	converter *Converter
	buf       []byte
}

// NewWriter writes the blocks of a source whose form is from to stream, as to.
func NewWriter(stream io.Writer, from, to Spec) *Writer {
	return &Writer{stream: stream, converter: NewConverter(from, to)}
}

// WriteBlock converts and writes a block. It keeps no reference to it.
func (w *Writer) WriteBlock(block record.Block) (err error) {
	data := block.Data
	if !w.converter.Identity() {
		if w.buf, err = w.converter.Append(w.buf[:0], block); err != nil {
			return err
		}
		data = w.buf
	}
	_, err = w.stream.Write(data)
	return err
}

// Close writes what is held back. It does not close the stream.
func (w *Writer) Close() error { return nil }
