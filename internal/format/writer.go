package format

import (
	"bytes"
	"errors"
	"io"

	"pipemr/internal/record"
	"pipemr/internal/seqfile"
)

// Writer writes blocks to a stream in another form.
type Writer struct {
	stream    io.Writer
	to        Spec // what the converter makes
	converter *Converter
	seq       *seqfile.Writer // nil unless the form is Seq
	buf       []byte
	started   bool
}

// NewWriter writes the blocks of a source whose form is from to stream, as to. A
// SequenceFile has the kinds of from, unless to names others.
func NewWriter(stream io.Writer, from, to Spec) *Writer {
	w := &Writer{stream: stream, to: to}
	if to.Name == Seq {
		key, value := from.Kinds()
		header := seqfile.Header{Key: to.key.or(key), Value: to.value.or(value), Mode: to.Mode, Codec: to.Codec}
		if w.to = Pairs(header.Key, header.Value); to.AsText {
			header.Key, header.Value = to.Kinds()
			w.to = Pairs(to.Kinds())
		}
		w.to.Render, w.to.Exact = to.AsText, true
		w.seq = seqfile.NewWriter(stream, header, to.BlockSize)
	}
	w.SetSource(from)
	return w
}

// SetSource gives the form of the blocks that follow, as when the next
// SequenceFile holds other kinds.
func (w *Writer) SetSource(from Spec) { w.converter = NewConverter(from, w.to) }

// WriteBlock converts and writes a block. It keeps no reference to it.
func (w *Writer) WriteBlock(block record.Block) error {
	data, err := w.Convert(&w.buf, block)
	if err != nil {
		return err
	}
	return w.WriteConverted(block, data)
}

// Convert is the part of WriteBlock that several goroutines may do at once. The
// result is block's own data, or *space.
func (w *Writer) Convert(space *[]byte, block record.Block) (data []byte, err error) {
	if w.converter.Identity() {
		return block.Data, nil
	}
	*space, err = w.converter.Append((*space)[:0], block)
	return *space, err
}

// WriteConverted writes what Convert made of block.
func (w *Writer) WriteConverted(block record.Block, data []byte) error {
	if !w.started && !w.converter.Identity() && w.to.willBeCleaned() && startsWithMark(data) {
		return w.converter.refusal(block.Start, cleanedAway{errors.New("the first line would start with a byte order mark, which readers drop")})
	}
	if w.started = true; w.seq != nil {
		return w.seq.WritePairs(data)
	}
	_, err := w.stream.Write(data)
	return err
}

func startsWithMark(text []byte) bool {
	return bytes.HasPrefix(text, []byte(record.MarkUTF8)) || bytes.HasPrefix(text, []byte(record.MarkUTF16LE)) || bytes.HasPrefix(text, []byte(record.MarkUTF16BE))
}

// Close writes what is held back. It does not close the stream.
func (w *Writer) Close() error {
	if w.seq != nil {
		return w.seq.Close()
	}
	return w.to.CheckWritable()
}
